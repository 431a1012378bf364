package main

import (
	"errors"
	"fmt"
)

// withoutRuleTarget is the wall time in which explore should show what a rule is for.
const withoutRuleTarget = 5.0

func (m *match) exploreWithoutRule() (figure, error) {
	ours, err := m.bridgecheck()
	if err != nil {
		return figure{}, err
	}
	var slowest float64
	for _, rule := range []string{"S3", "S4", "L2", "L4", "B3", "S3-leased", "S4-leased"} {
		u, err := m.run(ours, "explore", "--preset", "ci", "--without", rule, "--out", "without")
		if u.exit != 1 {
			return figure{}, errors.Join(fmt.Errorf("it finds no violation without %s", rule), err)
		}
		slowest = max(slowest, u.wall)
	}
	return times(slowest, withoutRuleTarget), nil
}
