package actors

import (
	"errors"

	"bridgecheck/scenarios"
	"bridgecheck/sim/engine"
)

// This file holds the places at which a pause or a fault can strike. A process calls
// them from beneath the code under test: from its database connection and from its network.

// What a fault looks like to the code under test.
var (
	ErrCrashed  = errors.New("crashed")
	ErrLost     = errors.New("lost")
	ErrInjected = errors.New("disk I/O error (injected)")
)

// A step that passes either bound is taken to hang.
const (
	maxStatements = 100_000
	maxCalls      = 5000
)

// Progressed starts those bounds and the watchdog's afresh. A process
// calls it for each piece of work, if there are only so many and the step must get through them.
func (a *Actor) Progressed() {
	a.earlierStatements, a.earlierCalls = a.statements, a.calls
	if onStep := a.run.Mode.OnStep; onStep != nil {
		onStep(nil)
	}
}

// strikes reports whether the step's fault is of this kind, and due at count.
func (a *Actor) strikes(kind scenarios.FaultKind, count int) bool {
	if a.fault.At != count || a.fault.Kind != kind {
		return false
	}
	a.struck = true
	a.run.Struck[Disturbance(kind)]++
	return true
}

// PauseIfDue comes before each transaction. Other actors may run before it returns.
func (a *Actor) PauseIfDue() {
	for a.pause.Set && a.pause.After == a.transactions && !a.Halted() {
		a.stopped = true
		a.run.Struck[Pause]++
		a.park()
	}
}

// Begin comes as a transaction begins.
func (a *Actor) Begin() error {
	if a.Halted() {
		return a.Statement() // It fails, and counts towards a hang.
	}
	a.transactions++
	return nil
}

// Began comes once BEGIN has taken effect.
func (a *Actor) Began() error { return a.errorIfDue(scenarios.BeginError, a.transactions) }

// Rollback comes before a transaction is rolled back.
func (a *Actor) Rollback() error {
	a.rollbacks++
	return a.errorIfDue(scenarios.RollbackError, a.rollbacks)
}

func (a *Actor) errorIfDue(kind scenarios.FaultKind, count int) error {
	if a.strikes(kind, count) {
		return ErrInjected
	}
	return nil
}

// Statement comes before each statement, BEGIN and COMMIT too.
func (a *Actor) Statement() error {
	if a.statements++; a.statements-a.earlierStatements > maxStatements {
		a.hang("statements")
	}
	if a.Halted() {
		return ErrCrashed
	}
	return a.errorIfDue(scenarios.FailStatement, a.statements)
}

// Commit comes just before a commit.
func (a *Actor) Commit() error {
	if a.commits++; a.strikes(scenarios.CrashBefore, a.commits) {
		a.dead = true
		return ErrCrashed
	}
	return nil
}

// Committed comes just after a commit.
func (a *Actor) Committed() error {
	a.dead = a.dead || a.strikes(scenarios.CrashAfter, a.commits)
	return a.errorIfDue(scenarios.CommitError, a.commits)
}

// Retries reports whether the transaction that has just committed is sent again, as by an SDK that missed its answer.
func (a *Actor) Retries() bool { return a.strikes(scenarios.Retry, a.commits) }

// Send comes before each call over the network. It says how often the request arrives, or else why it does not.
func (a *Actor) Send(request Request) (arrivals int, err error) {
	if a.calls++; a.calls-a.earlierCalls > maxCalls {
		a.hang("calls")
	}
	switch {
	case a.Halted():
		return 0, ErrCrashed
	case a.strikes(scenarios.LateRequest, a.calls):
		a.late = request
		return 0, ErrLost
	case a.strikes(scenarios.LoseRequest, a.calls):
		return 0, ErrLost
	case a.strikes(scenarios.Repeat, a.calls):
		return 2, nil
	}
	return 1, nil
}

// Receive comes before the caller sees the reply to a request that arrived. Other actors may run before it returns.
func (a *Actor) Receive() error {
	if a.replies++; a.strikes(scenarios.LoseReply, a.replies) {
		return ErrLost
	}
	if !a.Halted() && a.strikes(scenarios.LateReply, a.replies) {
		a.park()
	}
	if a.dead {
		return ErrCrashed
	}
	return nil
}

func (a *Actor) hang(what string) {
	if a.run.Failure != nil {
		panic(ErrCrashed) // It was told to stop, and has not.
	}
	a.run.Fail(engine.NoCrash, "%s hangs: it makes %s without end", a.Step.Action.Verb(), what)
}
