package reports

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
)

// This file keeps the page to a size that a browser opens at once.

// maxPageBytes bounds report.html, whatever the record holds.
const maxPageBytes = 2_000_000

// limit is a kind of thing of which a page shows only so many.
type limit int

const (
	maxTimelines limit = iota
	maxFrames
	maxLanes
	maxRows
	maxItems
	maxBytes
	limits
)

var limitNouns = [limits]string{
	"timelines", "steps of a timeline", "lanes of leases", "unchanged rows of a table at each step", "items of a list", "bytes of a text",
}

type budget [limits]int

// budgets are tried in turn until the page fits. The last fits any record.
// Unchanged rows go first, since each step repeats them, and the steps that changed them still show them.
var budgets = []budget{
	{200, 1000, 60, 60, 1000, 20_000},
	{200, 1000, 60, 20, 1000, 20_000},
	{200, 1000, 60, 6, 1000, 20_000},
	{50, 1000, 40, 2, 300, 20_000},
	{20, 500, 20, 2, 150, 20_000},
	{6, 200, 10, 2, 80, 4000},
	{3, 60, 6, 2, 50, 300},
	{1, 20, 4, 2, 15, 120},
	{1, 5, 2, 2, 4, 60},
}

// allowance is a budget, with the limits that a page has run into.
type allowance struct {
	budget  budget
	reached [limits]bool
}

// allow returns how many of so many things are shown.
func (a *allowance) allow(l limit, wanted int) int {
	a.reached[l] = a.reached[l] || wanted > a.budget[l]
	return min(wanted, a.budget[l])
}

// some is the start of a list.
type some[T any] struct {
	Items []T
	More  int
}

func first[T any](p *pager, l limit, list []T) some[T] {
	shown := p.allow(l, len(list))
	return some[T]{list[:shown], len(list) - shown}
}

// notice says what was left out, and why. It is empty if nothing was.
func (a *allowance) notice() string {
	var reached []string
	for l, noun := range limitNouns {
		if a.reached[l] {
			reached = append(reached, humanize.Comma(int64(a.budget[l]))+" "+noun)
		}
	}
	if len(reached) == 0 {
		return ""
	}
	reason := ""
	if a.budget != budgets[0] {
		reason = ", because a fuller page would be over 2 MB"
	}
	return fmt.Sprintf("This page shows at most %s%s. Each cut is marked, and %s has the rest.", english.OxfordWordSeries(reached, "and"), reason, recordName)
}

var errTooLarge = errors.New("the page is too large")

// capped stops a rendering as soon as it cannot fit.
type capped struct{ content bytes.Buffer }

func (c *capped) Write(data []byte) (int, error) {
	if c.content.Len()+len(data) >= maxPageBytes {
		return 0, errTooLarge
	}
	return c.content.Write(data)
}
