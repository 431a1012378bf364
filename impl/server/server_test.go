package server_test

import (
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"bridgecheck/impl/server"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

func TestPlainSQLWakesTheExecutor(t *testing.T) {
	f := start(t, server.Config{})
	for _, id := range []string{"a", "b", "c"} {
		f.sql(`INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, state, created_at, updated_at)
			VALUES (?, 0, 'brain', ?, 'READY', datetime('now'), datetime('now'))`, id, status)
		if job := f.await(id); job.State != protocol.Complete {
			t.Errorf("%s is %s", id, job.State)
		}
	}
}

func TestOneRequestSubmitsAndWaits(t *testing.T) {
	f := start(t, server.Config{})
	for _, payload := range []string{status, verifyChain} {
		if job, err := f.submit(t.Context(), payload, payload); err != nil || job.State != protocol.Complete {
			t.Errorf("%s is %s: %v", payload, job.State, err)
		}
	}
	if _, err := f.submit(t.Context(), status, status); !errors.As(err, new(*protocol.Refusal)) {
		t.Errorf("a used ID got %v", err)
	}
}

func TestWaitersWakeHoweverAJobEnds(t *testing.T) {
	f := start(t, server.Config{NoExecutor: true})
	for id, end := range map[string]func(protocol.Lease){
		"result": func(lease protocol.Lease) {
			must(t, f.worker.Finish(t.Context(), protocol.Finish{Fence: lease.Fence, State: protocol.Failed, Failure: protocol.Failure{Code: "X"}}))
		},
		"sql": func(protocol.Lease) { f.sql(`UPDATE brain_bridge_jobs SET state = 'FAILED' WHERE id = 'sql'`) },
		"sweep": func(protocol.Lease) {
			f.sql(`UPDATE brain_bridge_jobs SET lease_expires_at = '2020-01-01 00:00:00' WHERE id = 'sweep'`)
			time.Sleep(100 * time.Millisecond) // So that the sweep, and not this edit, must cause the wake.
			_, err := f.worker.Poll(t.Context(), protocol.Poll{Worker: "w", Writer: protocol.ValNative})
			must(t, err)
		},
	} {
		f.enqueue(id, status)
		lease, reply := f.lease("w"), f.waiter(id)
		end(lease)
		if job := <-reply; job.State != protocol.Failed {
			t.Errorf("%s is %s", id, job.State)
		}
		// The server cannot know that the other two leases are over, and would wait for them at its stop.
		_ = f.worker.Finish(t.Context(), protocol.Finish{Fence: lease.Fence, State: protocol.Complete, Result: "1"})
	}
}

func TestAStopWaitsForARemoteWorker(t *testing.T) {
	f := start(t, server.Config{NoExecutor: true})
	f.enqueue("a", status)
	lease, reply, stopped := f.lease("w"), f.waiter("a"), make(chan struct{})
	go func() { f.Stop(); close(stopped) }()
	for code := 0; code != http.StatusServiceUnavailable; {
		code, _ = f.request("POST /poll", workerToken, `{"worker_id":"other","writer":"val_native"}`)
	}
	stale := lease.Fence
	stale.Attempt++
	if _, err := f.worker.Execute(t.Context(), stale); !errors.As(err, new(*protocol.Refusal)) {
		t.Errorf("a foreign lease: %v", err)
	}
	_, err := f.worker.Execute(t.Context(), lease.Fence)
	must(t, err)
	must(t, f.worker.Finish(t.Context(), protocol.Finish{Fence: lease.Fence, State: protocol.Complete, Result: `[1e999,"<"]`}))
	if job := <-reply; job.Result != `[1e999,"<"]` || job.Receipt == nil {
		t.Errorf("got %+v", job)
	}
	<-stopped
}

func TestASecondServerSharesTheExecutorAndTakesOver(t *testing.T) {
	first := start(t, server.Config{})
	second := start(t, server.Config{DB: first.db})
	second.enqueue("a", status)
	a := second.await("a")
	first.Stop()
	second.enqueue("b", status)
	if b := second.await("b"); a.State != protocol.Complete || b.State != protocol.Complete {
		t.Errorf("states %s and %s", a.State, b.State)
	}
}

func TestADeadExecutorsLeaseDoesNotStallTheQueue(t *testing.T) {
	for _, worker := range []string{server.WorkerID, server.WorkerID + "+3"} {
		t.Run(worker, func(t *testing.T) { takeOverFrom(t, worker) })
	}
}

func takeOverFrom(t *testing.T, worker string) {
	f := start(t, server.Config{NoExecutor: true})
	f.enqueue("a", status)
	f.enqueue("b", status)
	lease := f.lease(worker)
	start(t, server.Config{DB: f.db})
	if a, b := f.await("a"), f.await("b"); model.ParseFailure(a.Error).Code != protocol.CodeLeaseVoided || b.State != protocol.Complete {
		t.Errorf("a: %s; b: %s", a.Error, b.State)
	}
	if f.worker.Finish(t.Context(), protocol.Finish{Fence: lease.Fence, State: protocol.Complete, Result: "1"}) == nil {
		t.Error("the dead executor's result was accepted")
	}
}

func TestMetricsCountEveryUnfinishedJob(t *testing.T) {
	f := start(t, server.Config{NoExecutor: true})
	for i, args := range []string{`"commit"`, `"status"`, `"claim","--agent","a"`, `"register-agent","a"`, `"ensure-task"`} {
		f.enqueue(string(rune('a'+i)), `{"args":[`+args+`],"timeout":60}`)
	}
	lease := f.lease("w")
	f.enqueue("unsorted", status)
	_, metrics := f.request("GET /metrics", clientToken, "")
	for _, line := range []string{`bridge_jobs{state="READY"} 5`, `bridge_jobs{state="LEASED"} 1`, `bridge_polls_total{outcome="leased"} 1`, `bridge_executor_healthy 1`} {
		if !strings.Contains(metrics, "\n"+line+"\n") {
			t.Errorf("no line %s", line)
		}
	}
	must(t, f.worker.Finish(t.Context(), protocol.Finish{Fence: lease.Fence, State: protocol.Complete, Result: "null"}))
}

func TestAHeldJobDoesNotKeepTheExecutorPolling(t *testing.T) {
	f := start(t, server.Config{})
	f.sql(`INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, state, lease_owner, lease_expires_at, created_at, updated_at)
		VALUES ('commit', 0, 'brain', '{"args":["commit"],"timeout":60}', 'LEASED', 'other', datetime('now', '+1 hour'), datetime('now'), datetime('now'))`)
	f.enqueue("held", status)
	time.Sleep(500 * time.Millisecond)
	_, metrics := f.request("GET /metrics", clientToken, "")
	if !regexp.MustCompile(`\nbridge_polls_total{outcome="empty"} [1-5]\n`).MatchString(metrics) {
		t.Errorf("too many polls: %q", regexp.MustCompile(`bridge_polls_total{.*`).FindAllString(metrics, -1))
	}
	f.sql(`UPDATE brain_bridge_jobs SET state = 'FAILED' WHERE id = 'commit'`)
	if job := f.await("held"); job.State != protocol.Complete {
		t.Errorf("after the barrier lifted: %s", job.State)
	}
}

func TestAStopUnderLoadStrandsNoLease(t *testing.T) {
	idle := start(t, server.Config{NoExecutor: true})
	idle.sql(`WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2000)
		INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, state, created_at, updated_at)
		SELECT printf('%04d', i), 0, 'brain', ?, 'READY', datetime('now'), datetime('now') FROM n`, status)
	for round := range 5 {
		busy := start(t, server.Config{DB: idle.db})
		busy.await(fmt.Sprintf("%04d", 1+3*round))
		busy.Stop()
		if _, metrics := idle.request("GET /metrics", clientToken, ""); !strings.Contains(metrics, `bridge_jobs{state="LEASED"} 0`) {
			t.Fatalf("round %d left a lease", round)
		}
	}
}

func TestMetricsCountExpiredTaskLeases(t *testing.T) {
	f := start(t, server.Config{})
	for i, args := range []string{
		`"register-agent","a","--workstream","w","--role","r","--type","CHAT","--capabilities","[]"`,
		`"ensure-task","t","--workstream","w","--value","1","--success","s"`,
		`"claim","--agent","a"`,
	} {
		id := string(rune('a' + i))
		f.enqueue(id, `{"args":[`+args+`],"timeout":60}`)
		f.await(id)
	}
	for _, want := range []string{"0", "1"} {
		if _, metrics := f.request("GET /metrics", clientToken, ""); !strings.Contains(metrics, "\nbridge_expired_task_leases "+want+"\n") {
			t.Errorf("the metrics do not count %s expired task leases", want)
		}
		f.sql(`UPDATE brain_tasks SET lease_expires_at = unixepoch() - 1`)
	}
}
