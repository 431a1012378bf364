//go:build linux

package torture

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bridgecheck/impl/client"
	"bridgecheck/impl/executor"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

const tasksPerKill = 3

// The built-in executor's calls cross no wire, so porcupine cannot see them.
// Real agents work instead, and the model replays the chain that they leave.
func TestKilledExecutorsRunEachJobOnce(t *testing.T) {
	var kills, takeovers, voided, effective, bystanders int
	want := size(4, 100)
	for run := 0; kills < want || takeovers == 0; run++ {
		if run == 20 {
			t.Fatalf("none of %d kills met the executor with a lease", kills)
		}
		count := size(4, 25)
		s := killExecutors(t, run, count, run%2 == 1)
		kills, takeovers = kills+count, takeovers+int(s.Transport-protocol.FirstTransport)
		for _, job := range s.Jobs {
			if job.Code != protocol.CodeLeaseVoided {
				continue
			}
			voided++
			if protocol.Find(s.Receipts, job.ID) != nil {
				effective++
			}
			if job.Owner == bystander {
				bystanders++
			}
		}
	}
	t.Logf("%d kills; %d takeovers voided %d leases: %d had executed, %d were a living worker's", kills, takeovers, voided, effective, bystanders)
}

const bystander = "bystander"

// killExecutors kills the leading one of two servers, again and again, under a working fleet.
func killExecutors(t *testing.T, run, kills int, withBystander bool) *protocol.State {
	// Shorter than a queue lease, so that a takeover which waits for one to expire fails.
	ctx, cancel := context.WithTimeout(t.Context(), protocol.QueueLeaseSeconds*time.Second*5/6)
	var background sync.WaitGroup
	defer background.Wait()
	defer cancel()

	r, db := random(run), filepath.Join(t.TempDir(), "bridge.db")
	leader, standby := serve(t, db), serve(t, db)
	front := &frontDoor{}
	front.server.Store(leader)
	if withBystander { // A takeover voids this worker's lease too. Its own server lives, so it strands none itself.
		steady := serve(t, db, "--no-executor")
		worker := executor.Executor{
			Queue:  &client.HTTP{URL: steady.url, Token: workerToken},
			Worker: protocol.Poll{Worker: bystander, Writer: protocol.ValNative},
		}
		background.Go(func() { worker.Run(ctx, nil, 20*time.Millisecond) })
	}
	transport := &witness{HTTP: client.HTTP{URL: leader.url, Token: clientToken, RoundTripper: front}}
	f := fleet{client: &client.Client{Transport: transport}, agents: 4, tasks: kills * tasksPerKill}
	must(t, f.plan(ctx))
	must(t, f.join(ctx))

	// The agents get a few tasks for each kill, so that neither runs ahead of the other.
	turns, worked := make(chan struct{}), make(chan struct{})
	var commits map[string]string
	var err error
	background.Go(func() {
		defer close(worked)
		commits, err = f.work(ctx, func() {
			select {
			case <-turns:
			case <-ctx.Done():
			}
		})
	})
	for range kills {
		for range tasksPerKill {
			select {
			case turns <- struct{}{}:
			case <-worked:
				t.Fatalf("the fleet stopped early: %v", err)
			}
		}
		time.Sleep(time.Duration(r.Int64N(int64(15 * time.Millisecond))))
		leader.kill()
		front.server.Store(standby)
		for !standby.leading.Load() {
			must(t, ctx.Err())
			time.Sleep(time.Millisecond)
		}
		leader, standby = standby, serve(t, db)
	}
	<-worked
	must(t, err)
	cancel()
	background.Wait()
	standby.kill()
	leader.kill()

	s := inspectFile(t, db)
	f.audit(t, s, commits)
	must(t, transport.compare(s))
	must(t, replay(s))
	return s
}

// frontDoor sends each request to the current server, as a load balancer would.
type frontDoor struct {
	http.Transport
	server atomic.Pointer[process]
}

func (d *frontDoor) RoundTrip(r *http.Request) (*http.Response, error) {
	target, err := url.Parse(d.server.Load().url)
	if err != nil {
		return nil, err
	}
	r = r.Clone(r.Context())
	r.URL.Host = target.Host
	return d.Transport.RoundTrip(r)
}

// witness remembers all that the servers told the clients of their jobs.
type witness struct {
	client.HTTP
	mu       sync.Mutex
	enqueued []protocol.Enqueue
	ended    []protocol.JobView
}

func (w *witness) Submit(ctx context.Context, job protocol.Enqueue, wait time.Duration) (protocol.JobView, error) {
	view, err := w.HTTP.Submit(ctx, job, wait)
	if err == nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.enqueued = append(w.enqueued, job)
		if model.Terminal(view.State) {
			w.ended = append(w.ended, view)
		}
	}
	return view, err
}

func (w *witness) Job(ctx context.Context, id string, wait time.Duration) (protocol.JobView, error) {
	view, err := w.HTTP.Job(ctx, id, wait)
	if err == nil && model.Terminal(view.State) {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.ended = append(w.ended, view)
	}
	return view, err
}

// compare also finds a job that ran after a client had seen it end without a receipt (L5).
func (w *witness) compare(s *protocol.State) error {
	for _, told := range w.enqueued {
		if job := protocol.Find(s.Jobs, told.ID); job == nil || job.Payload != told.Payload {
			return fmt.Errorf("the acknowledged job %s is lost", told.ID)
		}
	}
	for _, told := range w.ended {
		job := protocol.Find(s.Jobs, told.ID)
		if job == nil {
			return fmt.Errorf("the finished job %s is lost", told.ID)
		}
		told.Error = "" // The stored state, like the model's, keeps only the code.
		if told.Receipt != nil {
			told.Receipt = &protocol.Receipt{JobID: told.Receipt.JobID, Code: told.Receipt.Code, Result: told.Receipt.Result}
		}
		if diff := cmp.Diff(told, protocol.JobView{Row: job.Row, Receipt: protocol.Find(s.Receipts, told.ID)}); diff != "" {
			return fmt.Errorf("job %s changed after it had ended (-told +stored):\n%s", told.ID, diff)
		}
	}
	return nil
}

// replay runs the job of each event on the model, at the event's time, and compares the receipts and the Brain.
func replay(stored *protocol.State) error {
	var rules model.Model
	s := protocol.NewState()
	for _, event := range stored.Events {
		job := protocol.Find(stored.Jobs, event.JobID)
		if job == nil {
			return fmt.Errorf("event %d has no job", event.Generation)
		}
		s.Jobs, s.Receipts = nil, nil
		rules.Step(&s, event.At, &protocol.Enqueue{ID: job.ID, Op: job.Op, Payload: job.Payload})
		lease := rules.Step(&s, event.At, &protocol.Poll{Worker: "w", Writer: s.Writer}).Lease
		receipt := rules.Step(&s, event.At, &protocol.Execute{Fence: lease.Fence}).Receipt
		if diff := cmp.Diff(receipt, protocol.Find(stored.Receipts, job.ID)); diff != "" {
			return fmt.Errorf("the receipt of event %d differs (-model +stored):\n%s", event.Generation, diff)
		}
	}
	brain := func(s *protocol.State) protocol.State {
		return protocol.State{Events: s.Events, Agents: s.Agents, Tasks: s.Tasks, Workstreams: s.Workstreams}
	}
	if diff := cmp.Diff(brain(&s), brain(stored)); diff != "" {
		return errors.New("the Brain differs (-model +stored):\n" + diff)
	}
	return nil
}
