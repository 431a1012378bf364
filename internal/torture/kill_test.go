//go:build linux

package torture

import (
	"context"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/lockstep"
)

const servers = 3

// Every poll, execute and result is a recorded call, so these servers run no executor of their own.
func TestKilledServersStayLinearizable(t *testing.T) {
	want, kills, writerKills, seen := size(6, 200), 0, 0, tally{}
	enough := func() bool { return kills >= want && writerKills > 0 && seen.telling() }
	for database := 0; !enough(); database++ {
		if database > want {
			t.Fatalf("too little happened: %d kills of the writer in %v", writerKills, seen)
		}
		c := &cluster{t: t, Rand: random(database), db: filepath.Join(t.TempDir(), "bridge.db")}
		c.revive()
		crowd, state := newCrowd(c.Rand), new(protocol.NewState())
		for n := 0; n < roundsPerDatabase && !enough(); n++ {
			r := round{before: state, calls: c.playAndKill(crowd)}
			kills += c.revive()
			r.after = inspectFile(t, c.db)
			if err := r.check(checkTimeout); err != nil {
				t.Fatalf("seed %d, database %d, round %d: %v", *seed, database, n, err)
			}
			if slices.ContainsFunc(r.calls, func(c *call) bool { return c.actor == plainActor && c.err != nil }) {
				writerKills++
			}
			seen.add(r)
			state = r.after
		}
		for _, p := range c.servers {
			p.kill()
		}
	}
	t.Logf("%d kills of a server and %d of the writer at work, in %v", kills, writerKills, seen)
}

// cluster is the servers of one file.
type cluster struct {
	*rand.Rand
	t       *testing.T
	db      string
	servers [servers]*process
}

// revive starts the servers that are not running, and counts them.
func (c *cluster) revive() (started int) {
	for i, p := range c.servers {
		if p == nil || p.doomed.Load() {
			c.servers[i] = serve(c.t, c.db, "--no-executor")
			started++
		}
	}
	return started
}

// playAndKill kills one server during a round, or now and then all. The plain writer dies during
// half of the rounds and after the rest, so that when all have died, the next must recover the WAL.
func (c *cluster) playAndKill(crowd *crowd) []*call {
	var killing sync.WaitGroup
	defer killing.Wait()
	// fuse returns a function that, just after its nth call, kills the victims.
	fuse := func(n int64, victims ...*process) func() {
		var calls atomic.Int64
		delay := time.Duration(c.Int64N(int64(time.Millisecond)))
		return func() {
			if calls.Add(1) == n {
				for _, p := range victims {
					killing.Go(func() { time.Sleep(delay); p.kill() })
				}
			}
		}
	}

	victims := []*process{c.servers[c.IntN(servers)]}
	if c.IntN(8) == 0 {
		victims = c.servers[:]
	}
	burnServers := fuse(1+c.Int64N(apiActors*(callsEach-2)), victims...)
	var links []link
	for range apiActors {
		r := fork(c.Rand)
		links = append(links, func(op protocol.Op) (protocol.Reply, error) {
			burnServers()
			return c.call(c.servers[r.IntN(servers)], op)
		})
	}

	writer, write := startWriter(c.t, c.db)
	defer writer.kill()
	burnWriter := fuse(1+c.Int64N(2*callsEach), writer)
	return crowd.play(append(links, func(op protocol.Op) (protocol.Reply, error) {
		burnWriter()
		return write(op)
	}))
}

// call goes to p or, if that is doomed, to a living server if there is one.
func (c *cluster) call(p *process, op protocol.Op) (protocol.Reply, error) {
	if living := slices.IndexFunc(c.servers[:], func(p *process) bool { return !p.doomed.Load() }); p.doomed.Load() && living >= 0 {
		p = c.servers[living]
	}
	reply, err := overHTTP(c.t.Context(), p.url, op)
	if err != nil && !p.doomed.Load() {
		c.t.Errorf("%s failed on a living server: %v", op.Verb(), err)
	}
	return reply, err
}

func overHTTP(ctx context.Context, url string, op protocol.Op) (reply protocol.Reply, err error) {
	agent, worker := &client.HTTP{URL: url, Token: clientToken}, &client.HTTP{URL: url, Token: workerToken}
	switch op := op.(type) {
	case *protocol.Enqueue:
		err = agent.Enqueue(ctx, *op)
	case *protocol.ReadJob:
		var view protocol.JobView
		view, err = agent.Job(ctx, op.ID, 0)
		reply.Job, reply.Receipt = &protocol.Job{Row: view.Row, Code: model.ParseFailure(view.Error).Code}, view.Receipt
	case *protocol.Beat:
		err = agent.Beat(ctx, *op)
	case *protocol.ReadHealth:
		reply.Health = new(protocol.Health)
		*reply.Health, err = agent.Health(ctx)
	case *protocol.ReadFabric:
		reply.Fabric = new(protocol.Fabric)
		*reply.Fabric, err = agent.Fabric(ctx)
	case *protocol.Poll:
		reply.Polled, err = worker.Poll(ctx, *op)
	case *protocol.Execute:
		reply.Receipt = new(protocol.Receipt)
		*reply.Receipt, err = worker.Execute(ctx, op.Fence)
	case *protocol.Finish:
		err = worker.Finish(ctx, *op)
	default:
		err = fmt.Errorf("%s has no route", op.Verb())
	}
	return lockstep.Answer(reply, err)
}
