package client_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/client"
	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/executor"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

var (
	errLost = errors.New("lost")
	worker  = protocol.Poll{Worker: "w", Writer: protocol.ValNative}
)

// world is a real bridge behind a transport that records calls. Its executor
// runs when the client reads a job, and its clock moves when the client sleeps.
type world struct {
	t      *testing.T
	bridge *impl.Bridge
	now    time.Time
	calls  []string
	jobs   []protocol.Enqueue

	lostReplies int               // To the next inserts.
	denied      bool              // Whether the inserts after those are turned away.
	before      map[string]func() // Runs once before the executor, when that command is next read.
	stalled     bool              // No executor runs.
	missing     bool              // Every job has vanished.
}

func newWorld(t *testing.T) (*world, *client.Client) {
	db, err := store.Open(filepath.Join(t.TempDir(), "test.db"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { db.Close() })
	w := &world{t: t, now: time.Unix(1_800_000_000, 0), before: map[string]func(){}}
	w.bridge = impl.New(db, func() time.Time { return w.now })
	w.step()
	ids, sleeps := 0, 0
	return w, &client.Client{
		Transport: w,
		NewID:     func() string { ids++; return fmt.Sprintf("id%04d", ids) },
		Rand:      rand.New(rand.NewPCG(1, 2)),
		Sleep: func(_ context.Context, d time.Duration) error {
			if sleeps++; sleeps%50 == 0 {
				return context.DeadlineExceeded
			}
			w.now = w.now.Add(d)
			return nil
		},
	}
}

func (w *world) must(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// expect checks the calls made since the last check. Reads of jobs are left out.
func (w *world) expect(want string) {
	w.t.Helper()
	if got := strings.Join(w.calls, " "); got != want {
		w.t.Errorf("calls:\n got %s\nwant %s", got, want)
	}
	w.calls = nil
}

func (w *world) step() {
	_, err := (&executor.Executor{Queue: queue{w.bridge}, Worker: worker}).Step(context.Background())
	w.must(err)
}

// abandon leases the next job, perhaps executes it, and lets the lease expire.
func (w *world) abandon(execute bool) {
	polled, err := w.bridge.Poll(worker)
	w.must(err)
	if execute {
		_, err = w.bridge.Execute(polled.Lease.Fence)
		w.must(err)
	}
	w.now = w.now.Add(protocol.QueueLeaseSeconds * time.Second)
	w.step()
}

// addTask adds a task ahead of whatever is queued, behind the client's back.
func (w *world) addTask(id string) {
	w.must(w.bridge.Enqueue(protocol.Enqueue{ID: "add-" + id, Priority: 100, Op: protocol.OpBrain,
		Payload: `{"args":["ensure-task","` + id + `","--workstream","ws","--success","s","--value","1"],"timeout":9}`}))
	w.step()
}

// editTask gives task b a new context in the same way, which raises the workstream's generation.
func (w *world) editTask(context string) {
	w.must(w.bridge.Qualify(protocol.Qualify{Command: protocol.CmdSupersedeTaskContext, Evidence: "e"}))
	w.must(w.bridge.Enqueue(protocol.Enqueue{ID: "edit-" + context, Priority: 100, Op: protocol.OpBrain,
		Payload: `{"args":["supersede-task-context","b","--context","` + context + `"],"timeout":9}`}))
	w.step()
}

func (w *world) Health(context.Context) (protocol.Health, error) {
	w.calls = append(w.calls, "health")
	return w.bridge.Health()
}

func (w *world) Submit(_ context.Context, job protocol.Enqueue, _ time.Duration) (protocol.JobView, error) {
	args, _, _ := dispatch.Args(job.Payload)
	w.calls, w.jobs = append(w.calls, args[0]), append(w.jobs, job)
	err := w.bridge.Enqueue(job)
	if w.lostReplies > 0 {
		w.lostReplies--
		err = errLost
	} else if w.denied {
		err = client.ErrDenied
	}
	return protocol.JobView{}, err
}

func (w *world) Job(_ context.Context, id string, _ time.Duration) (protocol.JobView, error) {
	if w.missing {
		id = "none"
	} else if !w.stalled {
		job, err := w.bridge.Job(id)
		w.must(err)
		args, _, _ := dispatch.Args(job.Payload)
		if before := w.before[args[0]]; before != nil {
			delete(w.before, args[0])
			before()
		}
		w.step()
	}
	return w.bridge.Job(id)
}

func (w *world) Beat(_ context.Context, beat protocol.Beat) error {
	w.calls = append(w.calls, string(beat.State))
	return w.bridge.Beat(beat)
}

func (w *world) Fabric(context.Context) (protocol.Fabric, error) {
	w.calls = append(w.calls, "fabric")
	return w.bridge.Fabric()
}

type queue struct{ bridge *impl.Bridge }

func (q queue) Poll(_ context.Context, p protocol.Poll) (protocol.Polled, error) {
	return q.bridge.Poll(p)
}
func (q queue) Finish(_ context.Context, f protocol.Finish) error { return q.bridge.Finish(f) }
func (q queue) Execute(_ context.Context, f protocol.Fence) (protocol.Receipt, error) {
	return q.bridge.Execute(f)
}
