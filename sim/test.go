package sim

import (
	"cmp"
	"context"
	"strings"

	"bridgecheck/reports"
)

// T is the part of testing.TB that Test uses.
type T interface {
	Helper()
	Context() context.Context
	Log(args ...any)
	Error(args ...any)
}

// Test runs the suite from a Go test, which fails unless the verdict is a pass.
// Failure files go to options.Out, or else to the folder "out".
func Test(t T, options Options) *reports.Run {
	t.Helper()
	options.Out = cmp.Or(options.Out, "out")
	run := Check(t.Context(), options)
	var text strings.Builder
	reports.Text(&text, run)
	if run.Verdict == reports.Pass {
		t.Log("\n" + text.String())
	} else {
		t.Error("\n" + text.String())
	}
	return run
}
