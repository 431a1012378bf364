package cluster

import (
	"context"
	"slices"
	"time"

	"bridgecheck/impl/store"
	"bridgecheck/properties/service"
	"bridgecheck/scenarios"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/whole"
)

// process is a server, a worker, or one command.
type process struct {
	*goroutines.Process
	s         *simulation
	judged    service.Process
	serve     *whole.Serve // How it was started, if it is a server.
	terminate context.CancelFunc
	signalled bool
	exited    bool // Whether it has ended by itself.

	writer     *conn
	sync, busy time.Duration // How long a commit takes at least, and how long it waits for the write lock.
	failing    *whole.FailNext
}

const defaultSync = time.Millisecond

// start runs main as a new process, with a context that ends when it is told to stop. What main returns goes into the trace.
func (s *simulation) start(name string, seed int, judged service.Process, main func(context.Context, *process) string) *process {
	p := &process{Process: s.run.Start(name, uint64(seed)), s: s, judged: judged, sync: defaultSync, busy: store.DefaultLimits().Busy}
	p.judged.Name = name
	s.processes = append(slices.DeleteFunc(s.processes, func(old *process) bool { return old.Name == name }), p)
	if p.isLasting() {
		p.judged.Instance = s.newID(name + "-instance")
		s.history.Add(&p.judged, time.Now())
	}
	p.AtCrash(func() {
		if !p.exited {
			s.history.Crashed(&p.judged, time.Now())
		}
	})
	var ctx context.Context
	ctx, p.terminate = context.WithCancel(p.Context())
	p.Go(func() {
		result := main(ctx, p)
		if p.Crashed() {
			return
		}
		s.note(name, "exits", result)
		s.noteDelays()
		s.history.Exited(&p.judged, time.Now())
		p.exited = true
		p.Crash()
	})
	return p
}

// isLasting reports whether the process runs until it is told to stop.
func (p *process) isLasting() bool { return p.judged.IsServer || p.judged.Writer != "" }

// alive returns the process with the name, or nil.
func (s *simulation) alive(name string) *process {
	if i := slices.IndexFunc(s.processes, func(p *process) bool { return p.Name == name && !p.Crashed() }); i >= 0 {
		return s.processes[i]
	}
	return nil
}

func (p *process) stop() {
	p.signalled = true
	p.s.history.Stopping(&p.judged, time.Now())
	p.Go(p.terminate)
}

// pass spends some time, and is then a place at which a pause may strike.
func (p *process) pass(least time.Duration) error {
	if p.Spend(least); !p.Crashed() {
		p.Progress()
	}
	if p.Gate() != nil {
		return errGone
	}
	return nil
}

func (p *process) strikes(kind scenarios.FaultKind) bool {
	struck := p.Strikes(kind)
	if struck {
		p.s.struck(p.Process, kind)
	}
	return struck
}

// crashes is a chance for a crash of this kind, and reports whether that has struck.
func (p *process) crashes(kind scenarios.FaultKind) bool {
	if p.strikes(kind) {
		p.Crash()
	}
	return p.Crashed()
}

// failsNext is a chance for what fail-next has armed.
func (p *process) failsNext(e event) bool {
	if p.failing == nil || p.failing.DiskFull != (e == diskFull) {
		return false
	}
	if p.failing.Skip--; p.failing.Skip >= 0 {
		return false
	}
	p.failing = nil
	p.s.count(e)
	p.s.struck(p.Process, scenarios.FaultKind(e))
	return true
}
