package torture

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/go-json-experiment/json"

	"bridgecheck/impl"
	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/lockstep"
)

const (
	apiActors  = 5
	plainActor = apiActors // The index of the one that writes plain SQL, and plays the operator.
	callsEach  = 14        // In a round.

	// The model copies its state at each step, so a database is replaced before it grows large.
	roundsPerDatabase = 20
)

// link performs an operation. A refusal is a reply; after an error the outcome is unknown.
type link func(protocol.Op) (protocol.Reply, error)

// direct reaches a database with no server between.
func direct(db store.DB) link {
	bridge := impl.New(db, time.Now)
	return func(op protocol.Op) (reply protocol.Reply, err error) {
		sql, values, untouched := world.PlainSQL(op)
		if sql == "" {
			return lockstep.Call(bridge, op)
		}
		var args []any
		for _, value := range values {
			args = append(args, value)
		}
		err = db.Write(func(tx *store.Tx) error {
			tx.Exec(sql, args...)
			if reply.Outcome = protocol.OK; !tx.Row("SELECT changes()").Bool(0) {
				reply.Outcome = untouched
			}
			return nil
		})
		return lockstep.Answer(reply, err)
	}
}

// crowd is the callers of one database. They keep their leases from round to round.
type crowd struct {
	actors   []*actor
	lastJob  atomic.Value // The ID that was used last, for others to read, edit and use again.
	stranded atomic.Bool  // Whether a cut poll may have left a lease that nobody knows.
}

func newCrowd(r *rand.Rand) *crowd {
	c := new(crowd)
	c.lastJob.Store("none")
	for id := range apiActors + 1 {
		c.actors = append(c.actors, &actor{crowd: c, id: id, Rand: fork(r)})
	}
	return c
}

// play runs a round, with an actor on each link. An actor stops at its first
// cut call, because each one doubles the orders that the checker must try.
func (c *crowd) play(links []link) []*call {
	calls := make([][]*call, len(links))
	var group sync.WaitGroup
	for i, link := range links {
		group.Go(func() {
			for range callsEach {
				made := perform(i, link, c.actors[i].next())
				calls[i] = append(calls[i], made)
				if c.actors[i].learn(made); made.err != nil {
					return
				}
			}
		})
	}
	group.Wait()
	return slices.Concat(calls...)
}

func perform(actor int, link link, op protocol.Op) *call {
	c := &call{actor: actor, op: op, began: time.Now()}
	c.reply, c.err = link(op)
	c.ended = time.Now()
	return c
}

// actor is a client and a worker at once.
type actor struct {
	*crowd
	*rand.Rand
	id, jobs int
	lease    protocol.Lease    // Zero when it holds none.
	receipt  *protocol.Receipt // Of that lease.
	spent    protocol.Fence    // Of its last lease, to be presented again.
	commit   string            // A command that its last receipt calls for.
}

func (a *actor) next() protocol.Op {
	roll, lastJob := a.IntN(100), a.lastJob.Load().(string)
	switch {
	case a.id == plainActor:
		return a.nextPlain(roll, lastJob)
	case a.commit != "":
		job := a.job(a.commit, 9)
		a.commit = ""
		return &job
	case a.lease.JobID != "" && (a.receipt == nil || roll < 15):
		return &protocol.Execute{Fence: a.lease.Fence}
	case a.lease.JobID != "" && a.receipt.Code != "":
		return &protocol.Finish{Fence: a.lease.Fence, State: protocol.Failed, Failure: protocol.Failure{Code: a.receipt.Code}}
	case a.lease.JobID != "":
		return &protocol.Finish{Fence: a.lease.Fence, State: protocol.Complete, Result: "{}"}
	case roll < 50: // Two actors share a worker ID, and race for its one lease (L2).
		return &protocol.Poll{Worker: fmt.Sprint("w", a.id%(apiActors-1)), Writer: protocol.ValNative, Instance: fmt.Sprint("p", a.id)}
	case roll < 76:
		return new(a.job(a.command(), a.IntN(3)))
	case roll < 79:
		return &protocol.Enqueue{ID: lastJob, Op: protocol.OpBrain, Payload: payload("status")}
	case roll < 87:
		return &protocol.ReadJob{ID: lastJob}
	case roll < 90:
		return &protocol.Execute{Fence: a.spent}
	case roll < 93:
		return &protocol.Finish{Fence: a.spent, State: protocol.Complete, Result: `"late"`}
	case roll < 97:
		state := []protocol.InstanceState{protocol.Running, protocol.Running, protocol.Ended}[a.IntN(3)]
		return &protocol.Beat{Instance: fmt.Sprint("i", a.IntN(8)), Agent: "a0", State: state}
	case roll < 99:
		return &protocol.ReadFabric{}
	}
	return &protocol.ReadHealth{}
}

func (a *actor) nextPlain(roll int, lastJob string) protocol.Op {
	switch {
	case a.stranded.Swap(false) || roll < 2:
		return &protocol.RaiseTransport{}
	case roll < 30:
		return &protocol.Insert{Enqueue: a.job(a.command(), a.IntN(3)), State: protocol.Ready, CreatedAt: time.Now().Format(time.RFC3339)}
	case roll < 55:
		return &protocol.Edit{ID: lastJob, Column: protocol.ColumnPriority, Value: protocol.Text(fmt.Sprint(a.IntN(5)))}
	case roll < 65:
		return &protocol.DeleteJob{ID: lastJob}
	}
	return &protocol.ReadJob{ID: lastJob}
}

func (a *actor) command() string {
	agent := fmt.Sprint("a", a.IntN(2))
	switch roll := a.IntN(100); {
	case a.jobs == 0 || roll < 5:
		return "register-agent " + agent + " --workstream w --role r --type t --capabilities []"
	case roll < 40:
		return fmt.Sprintf("ensure-task t%d-%d --workstream w --success s --value %d", a.id, a.jobs, a.IntN(3))
	case roll < 70:
		return "claim --agent " + agent
	case roll < 80: // This lease runs out while the test watches.
		return "claim --agent " + agent + " --lease-seconds 1"
	}
	return []string{"recover-stale", "recover-stale", "status", "verify-chain", "boot"}[a.IntN(5)]
}

func (a *actor) job(command string, priority int) protocol.Enqueue {
	a.jobs++
	id := fmt.Sprintf("j%d-%d", a.id, a.jobs)
	a.lastJob.Store(id)
	return protocol.Enqueue{ID: id, Priority: protocol.Priority(priority), Op: protocol.OpBrain, Payload: payload(command)}
}

func payload(command string) string {
	args, _ := json.Marshal(strings.Fields(command))
	return fmt.Sprintf(`{"args":%s,"timeout":60}`, args)
}

// learn leaves a lease in hand after a cut call, so that the next round repeats the call.
func (a *actor) learn(c *call) {
	_, polled := c.op.(*protocol.Poll)
	_, finished := c.op.(*protocol.Finish)
	switch {
	case c.err != nil && polled:
		a.stranded.Store(true)
	case c.err != nil:
	case polled:
		a.lease = c.reply.Lease
	case a.lease.JobID == "":
	case finished || c.reply.Outcome == protocol.Refused:
		if r := a.receipt; r != nil && r.Result.LeaseExpiresAt != 0 { // A claim, or a stale commit.
			args, _, _ := dispatch.Args(a.lease.Payload)
			a.commit = fmt.Sprintf("commit --agent %s --task %s --lease-generation %d --expected-workstream-generation %d --result r",
				args[2], r.Result.Task, r.Result.LeaseGeneration, r.Result.WorkstreamGeneration)
		}
		a.spent, a.lease, a.receipt = a.lease.Fence, protocol.Lease{}, nil
	default:
		a.receipt = c.reply.Receipt
	}
}
