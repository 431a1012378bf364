package server_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/impl/server"
	"bridgecheck/model/protocol"
)

const verifyChain = `{"args":["verify-chain"],"timeout":60}`

var errDisk = errors.New("the disk failed")

func addTask(id string) string {
	return `{"args":["ensure-task","` + id + `","--workstream","w","--success","s","--value","1"],"timeout":60}`
}

func (f fixture) submit(ctx context.Context, id, payload string) (protocol.JobView, error) {
	return f.client.Submit(ctx, protocol.Enqueue{ID: id, Op: protocol.OpBrain, Payload: payload}, patience)
}

// holdScans stops each scan of the chain once it has its snapshot, until release is called.
func (h *hosted) holdScans() (scans *atomic.Int64, release func()) {
	scans, released := new(atomic.Int64), make(chan struct{})
	h.before(func(sql string, _ bool) error {
		if strings.Contains(sql, "generation < 1") {
			scans.Add(1)
			<-released
		}
		return nil
	})
	return scans, sync.OnceFunc(func() { close(released) })
}

func TestAJobTakesOneRequestAndOneCommit(t *testing.T) {
	onHost(t, server.DefaultLimits(), func(t *testing.T, h *hosted) {
		var commits atomic.Int64
		h.before(func(sql string, readOnly bool) error {
			if sql == "COMMIT" && !readOnly {
				commits.Add(1)
			}
			return nil
		})
		job, err := h.submit(t.Context(), "a", addTask("t"))
		synctest.Wait()
		if err != nil || job.State != protocol.Complete || job.Receipt.Result.Task != "t" || commits.Load() != 1 {
			t.Errorf("%+v, %v, after %d commits", job, err, commits.Load())
		}
	})
}

func TestAJobThatFailsItsRoundIsStoredAndEndsByItself(t *testing.T) {
	onHost(t, server.DefaultLimits(), func(t *testing.T, h *hosted) {
		h.before(func(sql string, _ bool) error {
			if strings.HasPrefix(sql, "INSERT INTO brain_tasks") {
				return errDisk
			}
			return nil
		})
		h.enqueue("a", addTask("t"))
		h.enqueue("b", status)
		if b, _ := h.client.Job(t.Context(), "b", 50*time.Second); b.State != protocol.Ready {
			t.Errorf("b is %s, though a is still in hand", b.State)
		}
		time.Sleep(20 * time.Second)
		if a, b := h.await("a"), h.await("b"); !strings.Contains(string(a.Error), string(protocol.CodeTimeout)) || a.Receipt != nil || b.State != protocol.Complete {
			t.Errorf("a: %s; b: %s", a.Error, b.State)
		}
	})
}

// The loop keeps polling while it holds a job. Here such a poll waits behind that job's report, and so wins the next job.
func TestNoRoundPassesAJobThatTheLoopHasJustWon(t *testing.T) {
	onHost(t, server.DefaultLimits(), func(t *testing.T, h *hosted) {
		_, release := h.holdScans()
		defer release()
		h.enqueue("aside", verifyChain) // It holds the first worker ID, so a round looks for a free one.
		synctest.Wait()
		var tasks, commits atomic.Int64
		h.before(func(sql string, readOnly bool) error {
			switch {
			case strings.HasPrefix(sql, "INSERT INTO brain_tasks") && tasks.Add(1) == 1:
				return errDisk // The round fails, so the loop takes the job.
			case tasks.Load() == 2 && sql == "COMMIT" && !readOnly && commits.Add(1) == 2:
				time.Sleep(20 * time.Second) // The report.
			case commits.Load() == 2 && sql == "BEGIN IMMEDIATE":
				time.Sleep(time.Millisecond)
			}
			return nil
		})
		h.enqueue("a", addTask("a"))
		var clients sync.WaitGroup
		for _, id := range []string{"b", "c"} {
			synctest.Wait()
			clients.Go(func() { h.enqueue(id, addTask(id)) })
		}
		clients.Wait()
		for i, id := range []string{"a", "b", "c"} {
			if job := h.await(id); job.Receipt == nil || job.Receipt.Result.Generation != int64(i+1) {
				t.Errorf("job %s has the receipt %+v", id, job.Receipt)
			}
		}
	})
}

func TestRoundsKeepTheOrderAtAnyLimit(t *testing.T) {
	limits := server.DefaultLimits()
	limits.RoundJobs, limits.SortBatch = 2, 3
	onHost(t, limits, func(t *testing.T, h *hosted) {
		h.sql(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 20)
			INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, created_at, updated_at)
			SELECT i, i, 'brain', replace(?, '#', i), datetime('now'), datetime('now') FROM n`, addTask("#"))
		for i := 1; i <= 20; i++ {
			if job := h.await(fmt.Sprint(i)); job.Receipt == nil || job.Receipt.Result.Generation != int64(21-i) {
				t.Errorf("the job of priority %d has the receipt %+v", i, job.Receipt)
			}
		}
	})
}

func TestACrowdSharesAScanThatSeesEarlierTamperingAndHoldsUpNoJob(t *testing.T) {
	onHost(t, server.DefaultLimits(), func(t *testing.T, h *hosted) {
		h.enqueue("before", addTask("t"))
		scans, release := h.holdScans()
		defer release()
		h.enqueue("first", verifyChain)
		synctest.Wait()
		h.sql(`UPDATE brain_tasks SET value = 99`)
		for i := range 50 {
			h.enqueue(fmt.Sprint("crowd", i), verifyChain)
		}
		began := time.Now()
		if job, err := h.submit(t.Context(), "other", addTask("u")); err != nil || job.State != protocol.Complete || time.Since(began) > 0 {
			t.Errorf("another job is %s after %v: %v", job.State, time.Since(began), err)
		}
		synctest.Wait()
		release()
		if first := h.await("first"); first.State != protocol.Complete || first.Receipt.Result.Generation != 2 {
			t.Errorf("the verification from before the tampering: %s %+v", first.State, first.Receipt)
		}
		for i := range 50 {
			if job := h.await(fmt.Sprint("crowd", i)); job.Receipt == nil || job.Receipt.Code != protocol.CodeChainBroken {
				t.Fatalf("a verification from after the tampering: %s %+v", job.State, job.Receipt)
			}
		}
		if scans.Load() != 2 {
			t.Errorf("%d scans", scans.Load())
		}
	})
}

func TestOneCommitLeasesACrowdAndRunsTheJobBehindIt(t *testing.T) {
	onHost(t, server.DefaultLimits(), func(t *testing.T, h *hosted) {
		var commits atomic.Int64
		h.before(func(sql string, readOnly bool) error {
			if sql == "COMMIT" && !readOnly {
				commits.Add(1)
			}
			if strings.Contains(sql, "generation < 1") {
				time.Sleep(time.Second)
			}
			return nil
		})
		h.sql(`WITH RECURSIVE n(i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 50)
			INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, created_at, updated_at)
			SELECT i, i, 'brain', iif(i = 0, ?, ?), datetime('now'), datetime('now') FROM n`, status, verifyChain)
		if job := h.await("0"); job.State != protocol.Complete || commits.Load() != 1 {
			t.Errorf("the last job is %s after %d commits", job.State, commits.Load())
		}
	})
}

func TestAStopFinishesTheVerificationsAndStartsNoJob(t *testing.T) {
	limits := server.DefaultLimits()
	limits.MaxAside = 1
	onHost(t, limits, func(t *testing.T, h *hosted) {
		_, release := h.holdScans()
		defer release()
		var clients sync.WaitGroup
		for i, want := range []protocol.JobState{protocol.Complete, protocol.Complete, protocol.Ready} {
			clients.Go(func() {
				if job, err := h.submit(t.Context(), fmt.Sprint(i), verifyChain); err != nil || job.State != want {
					t.Errorf("job %d is %s, not %s: %v", i, job.State, want, err)
				}
			})
			synctest.Wait()
		}
		clients.Go(h.Stop)
		synctest.Wait()
		release()
		clients.Wait()
	})
}

func TestAClientThatIsCutOffKnowsThatItsJobIsStored(t *testing.T) {
	onHost(t, server.DefaultLimits(), func(t *testing.T, h *hosted) {
		_, release := h.holdScans()
		defer release()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := (&client.Client{Transport: h.client}).Submit(ctx, "verify-chain"); !errors.As(err, new(*client.PendingError)) {
			t.Errorf("got %v", err)
		}
	})
}

func TestAJobWhoseClientGaveUpBehindTheLockIsNotStored(t *testing.T) {
	onHost(t, server.DefaultLimits(), func(t *testing.T, h *hosted) {
		h.before(func(sql string, _ bool) error {
			if sql == "BEGIN IMMEDIATE" {
				time.Sleep(2 * time.Second)
			}
			return nil
		})
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, cut := h.submit(ctx, "a", status)
		time.Sleep(5 * time.Second)
		if job, err := h.client.Job(t.Context(), "a", 0); cut == nil || !errors.As(err, new(*protocol.Refusal)) {
			t.Errorf("the job is %q, after %v", job.State, cut)
		}
	})
}

func TestHealthAnswersAtEveryLimit(t *testing.T) {
	limits := server.DefaultLimits()
	limits.ClientRequests, limits.Connections = 3, 5
	onHost(t, limits, func(t *testing.T, h *hosted) {
		_, release := h.holdScans()
		defer release()
		var clients sync.WaitGroup
		for i := range limits.ClientRequests {
			clients.Go(func() {
				if job, err := h.submit(t.Context(), fmt.Sprint(i), verifyChain); err != nil || job.State != protocol.Complete {
					t.Errorf("a waiting client got %q, %v", job.State, err)
				}
			})
		}
		synctest.Wait()
		if _, err := h.submit(t.Context(), "over", status); !strings.Contains(fmt.Sprint(err), "503") {
			t.Errorf("one request too many got %v", err)
		}
		var open atomic.Int64
		for range 20 {
			idle, err := h.network.dial(t.Context(), "", "")
			must(t, err)
			defer idle.Close()
			open.Add(1)
			go func() { _, _ = idle.Read(make([]byte, 1)); open.Add(-1) }()
		}
		synctest.Wait()
		began := time.Now()
		if _, err := h.client.Health(t.Context()); err != nil || time.Since(began) > 0 || open.Load() > 2 {
			t.Errorf("health took %v beside %d idle connections: %v", time.Since(began), open.Load(), err)
		}
		release()
		clients.Wait()
	})
}
