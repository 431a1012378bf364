package spelling

import (
	"errors"
	"regexp"
	"strings"
)

// ErrMark is why a number like 1,234 cannot be read.
var ErrMark = errors.New("could have a decimal mark or a thousands separator")

var (
	oneMark      = regexp.MustCompile(`^-?[1-9]\d{0,2}[.,]\d{3}$`)
	commaGroups  = regexp.MustCompile(`^-?[1-9]\d{0,2}(,\d{3})+(\.\d+)?$`)
	pointGroups  = regexp.MustCompile(`^-?[1-9]\d{0,2}(\.\d{3})+(,\d+)?$`)
	spaceGroups  = regexp.MustCompile(`^-?[1-9]\d{0,2}([ '’\x{a0}\x{202f}]\d{3})+([.,]\d+)?$`)
	decimalComma = regexp.MustCompile(`^-?\d+,\d+([eE][+-]?\d+)?$`)

	ungroup = strings.NewReplacer(" ", "", "'", "", "’", "", "\u00a0", "", "\u202f", "", ",", ".")
)

// Number respells a number as JSON has it, and leaves other text alone. Where
// commaLocale is false, a lone point is known to be the decimal mark.
func Number(text string, commaLocale bool) (string, error) {
	if strings.Trim(text, "0123456789") == "" {
		return text, nil
	}
	plain := strings.Replace(strings.TrimPrefix(text, "+"), "−", "-", 1)
	switch {
	case oneMark.MatchString(plain):
		if commaLocale || strings.Contains(plain, ",") {
			return "", ErrMark
		}
	case commaGroups.MatchString(plain):
		return strings.ReplaceAll(plain, ",", ""), nil
	case pointGroups.MatchString(plain):
		return ungroup.Replace(strings.ReplaceAll(plain, ".", "")), nil
	case spaceGroups.MatchString(plain), decimalComma.MatchString(plain):
		return ungroup.Replace(plain), nil
	}
	return plain, nil
}
