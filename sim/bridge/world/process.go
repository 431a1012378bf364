package world

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge/abstract"
	"bridgecheck/sim/engine/actors"
)

// Process is an actor as a caller of the subject.
type Process struct {
	*actors.Actor
	World   *World
	connect func(protocol.Op) (protocol.Reply, error)
	text    []byte // Scratch memory.
	memory
	ending
	operation
}

// memory is what a process keeps from step to step.
type memory struct {
	client    *client.Client
	agent     *client.Agent
	submitted []*protocol.Enqueue // By its client.
	jobs      int                 // Counts the job IDs that it has made up.
}

// ending is how the latest action went.
type ending struct {
	last         protocol.Reply
	err          error
	holds        string // The task that the agent was left with.
	metOtherJobs bool   // Whether its client had to wait for any job but its own.
	waits        int    // The fruitless waits of its client.
	jobsAhead    int    // How many more jobs it may rightly have to serve before its own.
}

// NewProcess gives an actor its own connection to the subject.
func (w *World) NewProcess(a *actors.Actor) actors.Process {
	p := &Process{Actor: a, World: w}
	p.connect = w.subject.Connect(gate{p})
	return p
}

// process returns the process of an actor that has taken a step, or nil.
func (w *World) process(actor string) *Process {
	if a := w.Find(actor); a != nil {
		return a.Process.(*Process)
	}
	return nil
}

// LastReply returns the reply to the actor's latest step.
func (w *World) LastReply(actor string) (reply protocol.Reply) {
	if p := w.process(actor); p != nil {
		return p.last
	}
	return reply
}

// Agent returns the agent that the actor has joined as, or nil.
func (w *World) Agent(actor string) *client.Agent {
	if p := w.process(actor); p != nil {
		return p.agent
	}
	return nil
}

func (p *Process) Start() { p.memory, p.ending = memory{}, ending{} }

func (p *Process) Perform(action scenarios.Action) {
	p.ending = ending{jobsAhead: len(p.State().Jobs)}
	p.last, p.err = p.World.perform(p, action)
	abstract.Visit(p.World.Mode.OnState, p.State(), p.Time())
}

func (p *Process) Deliver(request actors.Request) {
	p.ending = ending{}
	p.last, p.err = p.Call(request.(protocol.Op))
}

func (p *Process) Reply() string {
	switch {
	case p.err != nil && p.World.Failure != nil:
		return ""
	case p.err != nil:
		return FailureText(p.err)
	}
	return string(words(nil).reply(&p.last, p.Time()).text("holds", p.holds))
}

// State is the subject's committed state.
func (p *Process) State() *protocol.State { return p.World.State() }

// Time is the simulated time.
func (p *Process) Time() protocol.Time { return p.World.Time() }

// NewJobID returns ACTOR-1, ACTOR-2 and so on.
func (p *Process) NewJobID() string {
	p.jobs++
	return p.Name + "-" + strconv.Itoa(p.jobs)
}

// DoesNotApply ends the run at an action that has no meaning here.
func (p *Process) DoesNotApply(format string, args ...any) (protocol.Reply, error) {
	p.World.DoesNotApply(format, args...)
	return protocol.Reply{}, fmt.Errorf(format, args...)
}

// Call sends an operation over the simulated network.
func (p *Process) Call(op protocol.Op) (reply protocol.Reply, err error) {
	arrivals, err := p.Send(op)
	if err != nil {
		if errors.Is(err, actors.ErrLost) {
			p.note(op, nil, err)
		}
		return reply, err
	}
	for range arrivals {
		reply, err = p.Do(op)
	}
	if (reply.Outcome == protocol.Granted || reply.Outcome == protocol.Rejected) && p.jobsAhead > 0 {
		p.jobsAhead--
		p.Progressed()
	}
	if lost := p.Receive(); lost != nil {
		return protocol.Reply{}, lost
	}
	return reply, err
}

// note adds a call and its reply to the digest, the counts and the trace.
func (p *Process) note(op protocol.Op, reply *protocol.Reply, err error) {
	w := p.World
	text := append(words(p.text[:0]).call(op), " ->"...)
	if err != nil {
		text = text.failure(err)
	} else {
		text = text.reply(reply, p.at)
		w.answers[Answer{op.Verb(), reply.Outcome}]++
	}
	switch {
	case !p.Tracing():
	case err == nil || p.faulted || p.Dead() || errors.Is(err, actors.ErrLost):
		p.ShowCall(string(text))
	default: // A subject may say no by an error, which the reply alone would hide.
		cause, _, _ := strings.Cut(err.Error(), "\n")
		p.Show("error: " + cause)
	}
	text = append(text, '\n')
	p.text = text
	w.Hash(p.text)
	switch op.(type) {
	case *protocol.Beat, *protocol.WriteBeat, *protocol.ReadFabric:
	default:
		w.replies = append(w.replies, p.text...)
	}
}
