package world

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/engine/actors"
)

// gate is the simulator's side of a process's database connection.
type gate struct{ *Process }

func (g gate) Begin() error {
	w := g.World
	g.judge(nil)
	restores := w.restores
	g.PauseIfDue()
	if restores != w.restores && !g.Halted() { // The server was stopped for a restore meanwhile.
		g.faulted = true
		return actors.ErrLost
	}
	if err := g.Actor.Begin(); err != nil {
		return err
	}
	g.at, g.unjudged, g.clockReads = w.Time(), true, 0
	return nil
}

func (g gate) Statement(string) error { return g.excuse(g.Actor.Statement()) }
func (g gate) Committed() error       { return g.excuse(g.Actor.Committed()) }

func (g gate) Began() error    { return g.excuse(g.Actor.Began()) }
func (g gate) Rollback() error { return g.excuse(g.Actor.Rollback()) }
func (g gate) Limits() Limits  { return g.World.Limits }

func (g gate) ShowFailure(sql string, err error) {
	if g.Tracing() && errors.Is(err, actors.ErrInjected) {
		g.Show("the fault strikes: " + strings.Join(strings.Fields(sql), " "))
	}
}

// excuse lets the operation fail if a fault has struck it.
func (g gate) excuse(err error) error {
	g.faulted = g.faulted || err != nil && errors.Is(err, actors.ErrInjected)
	return err
}

// Now ticks between two readings in one transaction, so that an operation that reads the clock twice differs from the model.
func (g gate) Now() time.Time {
	g.clockReads++
	return g.World.Clock().Add(time.Duration(g.clockReads-1) * time.Second)
}

func (g gate) Retries() bool {
	retries := g.Actor.Retries()
	g.faulted = g.faulted || retries
	return retries
}

// Unanswered judges what the subject does next as a further operation, which is how the model would see it.
func (g gate) Unanswered() {
	if g.followed != nil {
		g.followed.Faulted = true
	}
	g.judge(nil)
	g.compare(nil)
	g.changed = false
}

func (g gate) Sleep(seconds int) {
	g.judge(nil)
	g.World.Now += int64(seconds)
	g.Show(fmt.Sprintf("(sleeps for %d s)", seconds))
}

func (g gate) Time() protocol.Time { return g.World.Time() }
func (g gate) Said(line []byte)    { g.World.Hash(line) }
func (g gate) Broke(err error)     { g.World.failSubject("", err) }
