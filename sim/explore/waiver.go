package explore

import (
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model"
)

type waiver struct {
	name string
	bit  model.Waiver
}

var waivers = []waiver{
	{"S3", model.NoBarrier}, {"S4", model.NoPair}, {"L2", model.NoSingleFlight}, {"L4", model.NoResultFence},
	{"B3", model.NoGenerationGuard}, {"S3-leased", model.NoLeasedBarrier}, {"S4-leased", model.NoLeasedPair},
}

// ParseWaivers reads the names of rules to turn off, in any letter case.
func ParseWaivers(names []string) (without model.Waiver, err error) {
	for _, name := range names {
		i := slices.IndexFunc(waivers, func(w waiver) bool { return strings.EqualFold(w.name, strings.TrimSpace(name)) })
		if i < 0 {
			return 0, fmt.Errorf("%q cannot be turned off; use any of %s", name, waiverNames(^model.Waiver(0)))
		}
		without |= waivers[i].bit
	}
	return without, nil
}

func waiverNames(without model.Waiver) string {
	var names []string
	for _, w := range waivers {
		if without&w.bit != 0 {
			names = append(names, w.name)
		}
	}
	return strings.Join(names, ", ")
}

func modelWithout(without model.Waiver) string { return "the model without " + waiverNames(without) }

func withoutFlag(without model.Waiver) string {
	return "--without " + strings.ReplaceAll(waiverNames(without), " ", "")
}
