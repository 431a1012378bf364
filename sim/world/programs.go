package world

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing/fstest"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/impl/executor"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/scenarios"
)

// This file carries out an actor's task, on its coroutine.

// outcome is how a task ended: with an error, or else with a reply.
type outcome struct {
	reply protocol.Reply
	err   error
}

func (a *actor) act() {
	defer a.survive()
	w, step := a.w, &a.task
	a.outcome = outcome{reply: protocol.Reply{Polled: protocol.Polled{Outcome: protocol.OK}}}
	switch op := w.operation(step); {
	case op != nil:
		a.outcome.reply, a.outcome.err = a.call(op)
	case step.Verb == scenarios.Deliver:
		op, a.late = a.late, nil
		a.outcome.reply, a.outcome.err = a.call(op)
	case step.Verb == scenarios.Replicate:
		a.replicate()
	case step.Verb == scenarios.Restore:
		a.restore()
	case step.Verb == scenarios.Run:
		a.outcome.reply, a.outcome.err = a.run()
	case step.Verb == scenarios.Work:
		a.outcome.reply.Outcome, a.outcome.err = a.work(w.poll(step))
	default:
		a.useClient()
	}
}

func (a *actor) replicate() {
	w := a.w
	if a.task.Damage == "" && !w.OwnMarks {
		if w.replica {
			w.Unmark()
		}
		w.Mark()
		w.replica = true
	}
	// The copy is made inside the operation, so it passes no network, where it could grow old.
	replica := protocol.Replica{Name: a.task.Name, Generation: int64(len(w.State().Events))}
	a.outcome.reply, a.outcome.err = a.perform(&protocol.VerifyReplica{Replica: replica, Damage: a.task.Damage})
}

// restore makes the latest sound copy the store. The servers stop for it, so
// each operation under way fails, but clients and workers live on.
func (a *actor) restore() {
	w := a.w
	if !w.replica {
		w.misfit("there is no replica to restore")
		return
	}
	w.restores++
	now, leases, above := w.now, w.leases, w.State().Transport
	w.leases = nil
	w.Rewind()
	// The clock and the workers' leases are not the store's, so they do not go back.
	w.now, w.leases = now, leases
	a.outcome.reply, a.outcome.err = a.perform(&protocol.Restore{Above: above})
}

func (a *actor) newID() string {
	a.ids++
	return a.name + "-" + strconv.Itoa(a.ids)
}

// open reports whether the job is READY or LEASED.
func (w *World) open(id string) bool {
	job := protocol.Find(w.State().Jobs, id)
	return job != nil && !model.Terminal(job.State)
}

// run takes one command through the queue, serving whatever ranks ahead of it.
// Its reply is the command's receipt, or else the last poll's.
func (a *actor) run() (protocol.Reply, error) {
	w := a.w
	job := w.job(&scenarios.Step{Name: a.newID(), Args: a.task.Args})
	job.Priority = protocol.PriorityCap
	reply, err := a.call(&job)
	for err == nil && w.open(job.ID) {
		reply, err = a.call(&protocol.Poll{Worker: a.name, Writer: w.State().Writer})
		if reply.Outcome == protocol.Rejected {
			continue
		}
		if reply.Outcome != protocol.Granted {
			break
		}
		leased := &scenarios.Step{Name: reply.JobID}
		reply, err = a.call(&protocol.Execute{Fence: reply.Lease.Fence})
		if err == nil {
			_, err = a.call(w.result(leased))
		}
	}
	return reply, err
}

// files is /brain as the simulated workers see it (D6).
var files = fstest.MapFS{
	"JOIN_PROTOCOL.md":   {Data: []byte("Register, then claim.")},
	"artifacts/a.txt":    {Data: []byte("evidence")},
	"artifacts/full.txt": {Data: []byte(strings.Repeat("x", protocol.MaxTextBytes))},
	"artifacts/over.txt": {Data: []byte(strings.Repeat("x", protocol.MaxTextBytes+1))},
	"artifacts/dir/b":    {},
}

// work is one turn of the real executor.
func (a *actor) work(worker protocol.Poll) (protocol.Outcome, error) {
	link := a.newLink(properties.Session{Kind: properties.Working, Files: files})
	e := executor.Executor{Queue: link, Worker: worker, Now: a.w.clock, Sleep: a.sleep, Files: files}
	outcome, err := e.Step(context.Background())
	link.close(err)
	return outcome, err
}

// patience is how many fruitless waits a client sits through. They outlast a queue lease.
const patience = 8

var errGaveUp = errors.New("the client's deadline passed")

// sleep takes no simulated time: a schedule puts time between two calls with a pause.
func (a *actor) sleep(context.Context, time.Duration) error {
	if a.halted() || a.waits > patience {
		return errGaveUp
	}
	return nil
}

// await lets an executor work while a client waits for a job, or else lets the wait pass.
func (a *actor) await(id string, wait time.Duration) {
	for a.w.open(id) && !a.halted() {
		outcome, _ := a.work(protocol.Poll{Worker: a.name, Writer: a.w.State().Writer}) // The client sees only the job.
		if outcome != protocol.Granted && outcome != protocol.Rejected {
			a.waits++
			a.w.now += protocol.Time(wait / time.Second)
			return
		}
	}
}

var evidence = client.Evidence{Name: "log", SHA256: sha256.Sum256([]byte("log"))}

// capability is the one that every agent joins with.
const capability = "chat"

// useClient makes one call of the real client.
func (a *actor) useClient() {
	ctx, step := context.Background(), &a.task
	link := a.newLink(properties.Session{Kind: properties.SessionKind(step.Verb)})
	if a.client == nil { // It lasts from call to call, so that what it remembers can go stale.
		a.client = &client.Client{NewID: a.newID, Sleep: a.sleep, Rand: rand.New(rand.NewPCG(1, 1))}
	}
	c := a.client
	c.Transport, c.Timeout = link, step.Timeout
	agent := a.agent
	if agent != nil {
		agent = c.Resume(agent.Session)
		agent.AlwaysVerify = true
	} else if step.Verb != scenarios.Submit && step.Verb != scenarios.Join {
		a.w.misfit("%s has not joined", a.name)
		return
	}
	var receipt protocol.Receipt
	var err error
	switch step.Verb {
	case scenarios.Submit:
		receipt, err = c.Submit(ctx, a.w.arguments(step.Args)...)
	case scenarios.Join:
		link.Capabilities = protocol.SetOf(capability)
		agent, err = c.Join(ctx, client.Identity{Agent: step.Name, Workstream: or(step.Workstream, "w"), Capabilities: []string{capability}})
	case scenarios.Renew:
		err = agent.Renew(ctx)
		if errors.Is(err, client.ErrNoTask) {
			err = agent.Claim(ctx)
		}
	case scenarios.Finish:
		receipt, err = agent.Finish(ctx, "done", evidence)
	case scenarios.Leave:
		err = agent.Leave(ctx)
	}
	a.outcome.err = err
	if !a.dead { // One that crashes is left with the session that it had saved before.
		a.agent = cmp.Or(agent, a.agent)
	}
	if receipt.JobID != "" {
		a.outcome.reply.Receipt = &receipt
	}
	if receipt.Code == "" {
		link.Done = receipt.JobID
	}
	if refused, ok := errors.AsType[*client.RefusedError](err); ok {
		link.Refused = refused.JobID
	}
	link.close(err)
}
