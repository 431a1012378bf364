package sim

import (
	"context"
	"errors"

	"bridgecheck/reports"
	"bridgecheck/sim/explore/pairs"
)

// Explore runs every interleaving of a target's SQL requests within stated bounds, and returns the judged record.
func Explore(ctx context.Context, subject Subject, options pairs.Options) *reports.Run {
	if subject.Target == nil {
		return unchecked("explore", errors.New("only a val or a target sends SQL requests that can be interleaved"))
	}
	suite, err := subject.suite()
	if err != nil {
		return unchecked("explore", err)
	}
	return pairs.Run(ctx, suite, *subject.Target.Offer, options)
}
