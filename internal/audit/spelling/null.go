package spelling

import "strings"

// Null reports whether text is one of the ways in which database clients, languages and spreadsheets print a missing value.
func Null(text string) bool {
	if text == "" || len(text) > len("<undefined>") {
		return false
	}
	switch strings.ToLower(strings.Trim(text, "<>()[]{}#")) {
	case "null", `\n`, "nil", "none", "undefined", "missing", "na", "n/a", "nan", "nat", "-", "–", "—", "∅", "¤", "␀":
		return true
	}
	return false
}
