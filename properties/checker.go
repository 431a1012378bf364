package properties

import (
	"cmp"
	"fmt"
	"slices"

	"bridgecheck/model/protocol"
)

// Violation is a broken promise.
type Violation struct {
	Property string
	Message  string // What was seen. It names the jobs or tasks.
}

// Count is an invariant, and how often its premise has held.
type Count struct {
	Invariant
	Exercised int64
}

// Checker applies a list of invariants. Each goroutine needs its own.
type Checker struct {
	// OnModel says that the steps are the explorer's. They come in no order, and from
	// the model, which cannot split an operation, and keeps no hashes and no messages.
	OnModel bool

	// Offer has the details of the subject that some given forms need.
	Offer protocol.Offer

	Step
	stepFacts
	runFacts
	session session

	counts []Count
	byID   map[string]*Count

	current *Count // The invariant whose check is running.
	counted bool   // Whether that check has called exercised.
	found   []Violation

	whole      Operation // Reused by Check.
	writes     int       // How many steps have changed a job, the Brain or the writer.
	beatWrites int       // How many have changed a heartbeat.
	heldBack   []heldBack
	parsed     map[string]*command
	byRow      [64]struct { // See parseRow.
		payload string
		command *command
	}
}

// NewChecker returns a checker that applies the invariants in the order given.
func NewChecker(invariants []Invariant) *Checker {
	c := &Checker{counts: make([]Count, len(invariants)), byID: map[string]*Count{}}
	for i, invariant := range invariants {
		invariant.when = cmp.Or(invariant.when, afterStep)
		c.counts[i].Invariant, c.byID[invariant.ID] = invariant, &c.counts[i]
	}
	return c
}

// Check judges one step. The given forms take it for a whole operation, and no tick; if it may be otherwise, use Begin.
// The result lasts until the next call.
func (c *Checker) Check(step Step) []Violation {
	c.whole = Operation{checker: c, began: step.Now, jobsAtStart: step.Before.Jobs, written: c.whole.written[:0], writes: c.writes}
	c.look(step, &c.whole)
	c.whole.count()
	return c.run(c.occasions)
}

// CheckSnapshot judges a state whose history is unknown. The invariants must be in their snapshot form.
func (c *Checker) CheckSnapshot(s *protocol.State, now protocol.Time) []Violation {
	return c.Check(Step{Before: &protocol.State{}, After: s, Now: now})
}

// CheckDrained judges the state in which fair workers, with no more faults or new
// jobs, have had their turns. They began with the given number of open jobs.
func (c *Checker) CheckDrained(s *protocol.State, open int) []Violation {
	if open == 0 {
		return nil
	}
	c.Step = Step{Before: s, After: s}
	return c.run(afterDrain)
}

func (c *Checker) run(now occasion) []Violation {
	c.found = c.found[:0]
	for count := range each(c.counts) {
		if count.when&now != 0 && count.check != nil {
			c.current, c.counted = count, false
			count.check(c)
		}
	}
	return c.found
}

// exercised notes that the premise of the running check holds.
func (c *Checker) exercised() {
	c.current.Exercised++
	c.counted = true
}

// exercisedIf notes the premise if it holds, and returns whether it does.
func (c *Checker) exercisedIf(premise bool) bool {
	if premise {
		c.exercised()
	}
	return premise
}

// fail notes a violation. What did fail could have failed, so it counts as exercised whatever the premise says.
func (c *Checker) fail(format string, args ...any) {
	c.exercisedIf(!c.counted)
	c.found = append(c.found, Violation{c.current.ID, fmt.Sprintf(format, args...)})
}

// Checks reports whether the checker has the invariant.
func (c *Checker) Checks(id string) bool { return c.byID[id] != nil }

// AddExercised adds to the count of an invariant that the caller judges itself, if the checker has it.
func (c *Checker) AddExercised(id string, times int64) {
	if count := c.byID[id]; count != nil {
		count.Exercised += times
	}
}

// TakeCounts returns each invariant with its count, and starts to count again from zero.
func (c *Checker) TakeCounts() []Count {
	counts := slices.Clone(c.counts)
	for i := range c.counts {
		c.counts[i].Exercised = 0
	}
	return counts
}

// Uncounted runs do without adding to any count, as a repeat of a run must.
func (c *Checker) Uncounted(do func()) {
	counts := slices.Clone(c.counts)
	do()
	copy(c.counts, counts)
}
