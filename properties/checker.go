// Package properties holds the invariants: what must never happen. They look
// only at states, operations and replies, and share no logic with the model or
// the implementation, so they also catch a mistake that those two have in common.
package properties

import (
	"fmt"
	"iter"
	"slices"

	"bridgecheck/model/protocol"
)

// Step is one transaction, as seen from outside.
type Step struct {
	Before, After *protocol.State
	Now           protocol.Time
	Op            protocol.Op
	Reply         *protocol.Reply // Nil unless the operation ended here with an answer.
	Changed       bool            // Whether an earlier transaction of the same operation changed the state.
}

// Violation is a broken promise.
type Violation struct {
	Property string
	Message  string // What was seen. It names the jobs or tasks.
}

// Checker applies the table. Each goroutine needs its own.
type Checker struct {
	Abstract  bool    // The states come from the model, whose events have no hashes.
	Exercised []int64 // How often each premise held, in the order of Table.

	off      []bool
	current  int  // The place in Table of the property that is being checked.
	counted  bool // Whether it has been exercised in this step.
	found    []Violation
	readings map[string]*reading
	byRow    [64]struct { // See readRow.
		payload string
		reading *reading
	}

	heldBack []heldBack

	// For the given rules.
	course      *Course
	changes     int   // Counts the steps that changed a job.
	givenPlaces []int // Where each row of givenTable stands in Table.

	Step
	facts
}

// facts is what many invariants ask of a step, worked out once.
type facts struct {
	jobs    []change[protocol.Job]
	tasks   []change[protocol.Task]
	brain   bool // Whether any row of the Brain changed.
	byHand  bool // Whether plain SQL wrote to the queue.
	poll    *protocol.Poll
	taken   []*protocol.Job   // The jobs that a poll leased or rejected, as they are now.
	receipt *protocol.Receipt // The receipt that the step stored.
	answers protocol.Command  // The command that it answers.
	ran     *reading          // The command that it answers, if that succeeded.
}

// change is a row that differs. A new row has no before.
type change[T any] struct{ before, after *T }

// NewChecker returns a checker of the named properties, or of all if there are none.
func NewChecker(only ...string) *Checker {
	c := &Checker{Exercised: make([]int64, len(Table)), off: make([]bool, len(Table))}
	for i := range Table {
		c.off[i] = len(only) > 0 && !slices.Contains(only, Table[i].ID)
	}
	return c
}

// Checks reports whether the property is turned on.
func (c *Checker) Checks(id string) bool { return !c.off[Index(id)] }

// Check judges one step. The result lasts until the next call.
func (c *Checker) Check(step Step) []Violation {
	c.prepare(step)
	for i := range Table {
		if check := Table[i].step; check != nil && !c.off[i] {
			c.current, c.counted = i, false
			check(c)
		}
	}
	return c.found
}

// Audit judges a state whose history is unknown, by the properties that need none.
func (c *Checker) Audit(s *protocol.State, now protocol.Time) []Violation {
	c.prepare(Step{Before: &protocol.State{}, After: s, Now: now})
	for i := range Table {
		if Table[i].Stateless && !c.off[i] {
			c.current, c.counted = i, false
			Table[i].step(c)
		}
	}
	return c.found
}

func (c *Checker) prepare(step Step) {
	before, after := step.Before, step.After
	c.Step, c.found = step, c.found[:0]
	c.facts = facts{
		jobs:  changes(c.jobs[:0], before.Jobs, after.Jobs),
		tasks: changes(c.tasks[:0], before.Tasks, after.Tasks),
		taken: c.taken[:0],
	}
	c.brain = len(c.tasks) > 0 || len(before.Tasks) != len(after.Tasks) || !same(before.Agents, after.Agents) ||
		!same(before.Facts, after.Facts) || !same(before.Workstreams, after.Workstreams)
	for _, job := range c.jobs {
		if job.before == nil && len(c.heldBack) > 0 {
			c.heldBack = slices.DeleteFunc(c.heldBack, func(h heldBack) bool { return h.job >= job.after.Seq })
		}
	}
	switch op := step.Op.(type) {
	case *protocol.Insert, *protocol.Edit, *protocol.DeleteJob:
		c.byHand = true
	case *protocol.Poll:
		c.poll = op
		for _, job := range c.jobs {
			if job.before != nil && job.before.State == protocol.Ready && job.after.State != protocol.Ready {
				c.taken = append(c.taken, job.after)
			}
		}
	}
	if len(after.Receipts) > len(before.Receipts) {
		i := 0
		for i < len(before.Receipts) && before.Receipts[i].JobID == after.Receipts[i].JobID {
			i++
		}
		c.receipt = &after.Receipts[i]
		if job := protocol.Find(after.Jobs, c.receipt.JobID); job != nil {
			c.answers = c.read(job).command
			if c.receipt.Code == "" {
				c.ran = c.read(job)
			}
		}
	}
}

func changes[T comparable](into []change[T], before, after []T) []change[T] {
	for i := range after {
		if i >= len(before) {
			into = append(into, change[T]{nil, &after[i]})
		} else if !same(before[i:i+1], after[i:i+1]) {
			into = append(into, change[T]{&before[i], &after[i]})
		}
	}
	return into
}

// both yields each row that is in both states, changed or not, as it was and as it is.
func both[T any](before, after []T) iter.Seq2[*T, *T] {
	return func(yield func(*T, *T) bool) {
		for i := range min(len(before), len(after)) {
			if !yield(&before[i], &after[i]) {
				return
			}
		}
	}
}

func same[T comparable](a, b []T) bool { return slices.Equal(a, b) }

// seen notes that the premise of the current property holds.
func (c *Checker) seen() {
	c.Exercised[c.current]++
	c.counted = true
}

func (c *Checker) fail(format string, args ...any) {
	if !c.counted {
		c.seen() // What did fail could have failed, whatever the premise says.
	}
	c.found = append(c.found, Violation{Table[c.current].ID, fmt.Sprintf(format, args...)})
}

// served reports whether the step is a poll that gets as far as the jobs: it names a worker, and the current writer.
func (c *Checker) served() bool {
	return c.poll != nil && c.poll.Worker != "" && c.poll.Writer == c.Before.Writer
}

// selects reports whether the step is a poll that has chosen a job, or has found none to choose.
func (c *Checker) selects() bool { return len(c.taken) > 0 || c.answered(protocol.Empty) }

// auditing reports whether the step is no operation, but a whole state in which every row is new.
func (c *Checker) auditing() bool { return c.Op == nil }

// answered reports whether the operation is known to have ended with outcome.
func (c *Checker) answered(outcome protocol.Outcome) bool {
	return c.Reply != nil && c.Reply.Outcome == outcome
}

func (c *Checker) succeeded(command protocol.Command) bool {
	return c.ran != nil && c.ran.command == command
}

// live reports whether the job has an active lease (T2).
func (c *Checker) live(job *protocol.Job) bool {
	return job.State == protocol.Leased && job.ExpiresAt > c.Now
}

// leasesOf counts a worker's active leases.
func (c *Checker) leasesOf(s *protocol.State, worker string) (count int) {
	for i := range s.Jobs {
		if job := &s.Jobs[i]; c.live(job) && string(job.Owner) == worker {
			count++
		}
	}
	return count
}

// queueChanged reports whether anything but a heartbeat changed.
func (c *Checker) queueChanged() bool {
	a, b := c.Before, c.After
	return len(c.jobs) > 0 || c.brain || a.Control != b.Control || len(a.Jobs) != len(b.Jobs) ||
		len(a.Receipts) != len(b.Receipts) || len(a.Events) != len(b.Events) ||
		!same(a.Workers, b.Workers) || !same(a.Replicas, b.Replicas)
}

// StateChanged reports whether the step that was last checked changed anything.
func (c *Checker) StateChanged() bool {
	return c.queueChanged() || !same(c.Before.Heartbeats, c.After.Heartbeats)
}
