package goroutines

import (
	"context"
	"errors"
	"hash/fnv"
	"math/rand/v2"
	"runtime"
	"time"
)

// Process is a group of goroutines that stalls and crashes as one. Every goroutine that they start joins it.
//
// A process affects others only through what the harness gives it, such as a database connection. Each of those calls
// Gate first. So a stall needs to hold, and a crash to refuse, only those calls.
type Process struct {
	Name string

	run     *Run
	ctx     context.Context
	cancel  context.CancelFunc
	enter   func()
	dice    *rand.Rand
	atCrash []func()
	crashed bool
	refused int // The calls of Gate since the crash.

	disturbances

	waiting              int // The goroutines inside Wait.
	waitBegan, waitEnded time.Time
}

// ErrCrashed is what a process that has crashed gets from every call.
var ErrCrashed = errors.New("the simulated process has crashed")

// Start returns a new process, with no goroutine yet. The name and the seed decide all that is random in it.
// The name may be that of one which has crashed.
func (r *Run) Start(name string, seed uint64) *Process {
	// A process that starts again must not make up the same IDs as before.
	identity := fnv.New64a()
	identity.Write([]byte(name))
	for _, earlier := range r.processes {
		if earlier.Name == name {
			identity.Write([]byte{0})
		}
	}
	p := &Process{Name: name, run: r, dice: rand.New(rand.NewPCG(seed, identity.Sum64()))}
	p.ctx, p.cancel = context.WithCancel(context.Background())
	p.enter = patched.newProcess(p, p.die, p.dice.Uint64(), p.dice.Uint64(), p.dice.Uint64())
	r.processes = append(r.processes, p)
	return p
}

// Find returns the process with the name, or nil if none is alive.
func (r *Run) Find(name string) *Process {
	for _, p := range r.processes {
		if p.Name == name && !p.crashed {
			return p
		}
	}
	return nil
}

// Go runs f in a new goroutine of the process.
func (p *Process) Go(f func()) {
	go func() {
		p.enter()
		f()
	}()
}

// Context ends when the process crashes, which lets its goroutines end. Nothing that they do after that has any effect.
func (p *Process) Context() context.Context { return p.ctx }

// AtCrash has Crash call release, which frees what an operating system would: locks and connections.
func (p *Process) AtCrash(release func()) { p.atCrash = append(p.atCrash, release) }

// Crashed reports whether the process has crashed.
func (p *Process) Crashed() bool { return p.crashed }

// Crash ends the process at once.
func (p *Process) Crash() {
	if p.crashed {
		return
	}
	p.crashed = true
	p.Calm()
	for _, release := range p.atCrash {
		release()
	}
	p.Go(p.cancel)
}

// maxRefusals ends a goroutine that tries again for ever, and pays no heed to its context.
const maxRefusals = 1000

// Gate comes before each effect that others could see. It waits while the process is stalled, and fails once it has crashed.
func (p *Process) Gate() error {
	for p.holds() {
		resumed := p.resumed
		p.Wait(func() { <-resumed })
	}
	if !p.crashed {
		return nil
	}
	if p.refused++; p.refused > maxRefusals {
		runtime.Goexit()
	}
	return ErrCrashed
}

// Spend takes a seeded time from least to twice that, as real work would. Code that waits for the clock
// in a busy loop then gets somewhere, and two events seldom fall on the very same nanosecond.
func (p *Process) Spend(least time.Duration) {
	time.Sleep(least + time.Duration(p.dice.Int64N(int64(least))))
}

// sameWait is the gap within which one wait counts as going on from the last.
const sameWait = 100 * time.Millisecond

// Wait calls wait, which holds the goroutine up through no choice of its own, as a stall or a lock does.
func (p *Process) Wait(wait func()) {
	p.waitBegan = p.HeldUpSince()
	p.waiting++
	wait()
	p.waiting--
	p.waitEnded = time.Now()
}

// HeldUpSince returns the earliest time that the process may take for the present. It may have read the clock just before a Wait.
func (p *Process) HeldUpSince() time.Time {
	now := time.Now()
	if p.waiting > 0 || now.Sub(p.waitEnded) < sameWait {
		return p.waitBegan
	}
	return now
}
