// Package outflag finds the --out folder in a command line that may not parse.
//
// A run that ends with an error must leave no earlier pass to be taken for its own, so the
// last record is removed first. The parser cannot say where, since it stops at the first bad word.
package outflag

import (
	"fmt"
	"slices"
	"strings"

	"bridgecheck/reports"
)

// Clear removes the record in the folder that args give to --out, or else in fallback, which may be empty.
// It refuses if another word names one of the record's files, or its folder when the command readsRecords.
func Clear(args []string, fallback string, readsRecords bool) error {
	if slices.Contains(args, "--help") || slices.Contains(args, "-h") {
		return nil
	}
	dir, named := fallback, fallback != ""
	var inputs []string
	for i := 0; i < len(args); i++ {
		switch flag, value, joined := strings.Cut(args[i], "="); {
		case flag != "--out" && readsRecords:
			inputs = append(inputs, args[i], reports.RecordFile(args[i]))
		case flag != "--out":
			inputs = append(inputs, args[i], value)
		case joined:
			dir, named = value, true
		case i+1 < len(args):
			i++
			dir, named = args[i], true
		default:
			return nil // The parser reports the missing value.
		}
	}
	if !named {
		return nil
	}
	if err := reports.Clear(dir, inputs...); err != nil {
		return fmt.Errorf("--out: %w", err)
	}
	return nil
}
