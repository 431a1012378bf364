package server_test

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"bridgecheck/impl/server"
	"bridgecheck/model/protocol"
)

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
		lease, reply := f.lease(), f.waiter(id)
		end(lease)
		if job := <-reply; job.State != protocol.Failed {
			t.Errorf("%s is %s", id, job.State)
		}
		// The server cannot know that the other two leases are over, and would wait for them at its stop.
		_ = f.worker.Finish(t.Context(), protocol.Finish{Fence: lease.Fence, State: protocol.Complete, Result: "1"})
	}
}

func TestAResultIsStoredAsItWasSpelled(t *testing.T) {
	const result = `[1e999,"<"]`
	f := start(t, server.Config{NoExecutor: true})
	f.enqueue("a", status)
	must(t, f.worker.Finish(t.Context(), protocol.Finish{Fence: f.lease().Fence, State: protocol.Complete, Result: result}))
	if job := f.await("a"); job.Result != result {
		t.Errorf("got %s", job.Result)
	}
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

func TestMetricsCountEveryUnfinishedJob(t *testing.T) {
	f := start(t, server.Config{NoExecutor: true})
	for i, args := range []string{`"commit"`, `"status"`, `"claim","--agent","a"`, `"register-agent","a"`, `"ensure-task"`} {
		f.enqueue(string(rune('a'+i)), `{"args":[`+args+`],"timeout":60}`)
	}
	// The poll meets this claim first, and sets it behind its registration.
	f.sql(`INSERT INTO brain_bridge_jobs (id, priority, op, payload_json, state, created_at, updated_at)
		SELECT 'paired', 1, op, '{"args":["claim","--agent","a"],"timeout":60}', state, created_at, updated_at FROM brain_bridge_jobs WHERE id = 'd'`)
	lease := f.lease()
	f.enqueue("unsorted", status)
	_, metrics := f.request("GET /metrics", clientToken, "")
	for _, line := range []string{`bridge_jobs{state="READY"} 6`, `bridge_jobs{state="LEASED"} 1`, `bridge_polls_total{outcome="leased"} 1`, `bridge_executor_healthy 1`} {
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
