package client_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
)

var ensureTask = []string{"ensure-task", "t", "--workstream", "ws", "--success", "s", "--value", "1"}

func wantRefusal(t *testing.T, err error, code protocol.Code) {
	t.Helper()
	if refused, ok := errors.AsType[*client.RefusedError](err); !ok || refused.Code != code {
		t.Errorf("got %v, want a refusal with %s", err, code)
	}
}

func TestBadCommandsNeverReachTheQueue(t *testing.T) {
	w, c := newWorld(t)
	for line, code := range map[string]protocol.Code{
		"":                        protocol.CodeInvalidPayload,
		"claim --agent \xff":      protocol.CodeInvalidPayload,
		"boot":                    protocol.CodeUnknownCommand,
		"status --workstream w":   protocol.CodeInvalidArguments,
		"reconcile-causal-blocks": protocol.CodeNotQualified,
		"ensure-task t --workstream w --success s": protocol.CodeInvalidFlags,
	} {
		_, err := c.Submit(t.Context(), strings.Fields(line)...)
		wantRefusal(t, err, code)
	}
	_, err := c.Join(t.Context(), client.Identity{Workstream: "ws", Capabilities: []string{protocol.ForbiddenCapability}})
	wantRefusal(t, err, protocol.CodeForbiddenCapability)
	_, err = c.ReadText(t.Context(), "/brain/JOIN_PROTOCOL.md")
	wantRefusal(t, err, protocol.CodeValNativeOp)
	if len(w.jobs) > 0 {
		t.Errorf("enqueued %v", w.jobs)
	}

	w.must(w.bridge.Qualify(protocol.Qualify{Command: protocol.CmdReconcileCausalBlocks, Evidence: "e"}))
	_, err = c.Submit(t.Context(), "reconcile-causal-blocks")
	w.must(err)
}

func TestSubmitUnderFaults(t *testing.T) {
	for name, c := range map[string]struct {
		fault        func(*world)
		inserts, ids int
		want         any // A pointer to the type of the error, or nil for success.
	}{
		"lost insert reply":  {func(w *world) { w.lostReplies = 2 }, 3, 1, nil},
		"never acknowledged": {func(w *world) { w.lostReplies = 99 }, 12, 1, new(*client.UnknownError)},
		"lost, then denied":  {func(w *world) { w.lostReplies, w.denied = 1, true }, 2, 1, new(*client.UnknownError)},
		"ran, then expired":  {func(w *world) { w.before["ensure-task"] = func() { w.abandon(true) } }, 1, 1, nil},
		"expired unrun":      {func(w *world) { w.before["ensure-task"] = func() { w.abandon(false) } }, 2, 2, nil},
		"no executor":        {func(w *world) { w.stalled = true }, 1, 1, new(*client.PendingError)},
		"gone missing":       {func(w *world) { w.missing = true }, 1, 1, new(*client.UnknownError)},
		"restored": {func(w *world) {
			w.before["ensure-task"] = func() { w.must(w.bridge.Restore(protocol.Restore{})) }
		}, 1, 1, new(*client.UnknownError)},
	} {
		t.Run(name, func(t *testing.T) {
			w, bridge := newWorld(t)
			c.fault(w)
			receipt, err := bridge.Submit(t.Context(), ensureTask...)
			if c.want == nil && (err != nil || !receipt.Result.Changed) || c.want != nil && !errors.As(err, c.want) {
				t.Errorf("got %+v, %v", receipt, err)
			}
			ids := map[string]bool{}
			for _, job := range w.jobs {
				ids[job.ID] = true
			}
			if len(w.jobs) != c.inserts || len(ids) != c.ids {
				t.Errorf("%d inserts under %d IDs, want %d under %d", len(w.jobs), len(ids), c.inserts, c.ids)
			}
		})
	}
}

func TestAnotherJobsReceiptIsNotTaken(t *testing.T) {
	w, c := newWorld(t)
	w.addTask("other")
	c.NewID = func() string { return "add-other" }
	if receipt, err := c.Submit(t.Context(), "status"); err == nil {
		t.Errorf("got %+v", receipt)
	}
}

// joined returns an agent that holds task a, with task b still free.
func joined(t *testing.T) (*world, *client.Client, *client.Agent) {
	w, c := newWorld(t)
	w.addTask("a")
	w.addTask("b")
	agent, err := c.Join(t.Context(), client.Identity{Workstream: "ws"})
	w.must(err)
	w.expect("health status verify-chain verify-claim-graph register-agent RUNNING fabric claim RUNNING")
	return w, c, agent
}

func TestJoinStopsWithoutAnExecutor(t *testing.T) {
	w, c := newWorld(t)
	w.now = w.now.Add(time.Minute)
	if _, err := c.Join(t.Context(), client.Identity{Workstream: "ws"}); !errors.Is(err, client.ErrUnhealthy) {
		t.Errorf("got %v", err)
	}
	w.expect("health")
}

func TestFinishRetriesStaleCommits(t *testing.T) {
	w, _, agent := joined(t)
	w.before["commit"] = func() {
		w.editTask("x")
		w.before["commit"] = func() { w.editTask("y") }
	}
	evidence, _ := client.Hash("log", strings.NewReader("abc"))
	receipt, err := agent.Finish(t.Context(), "done", evidence)
	w.must(errors.Join(err, agent.Leave(t.Context())))
	w.expect("renew-lease commit commit renew-lease commit verify-chain verify-claim-graph claim RUNNING ENDED")
	if receipt.Result.Task != "a" || agent.Task.ID != "b" || agent.StaleCommits != 2 {
		t.Errorf("committed %q, holds %q, %d stale", receipt.Result.Task, agent.Task.ID, agent.StaleCommits)
	}
	job, _ := w.bridge.Job(receipt.JobID)
	if !strings.Contains(job.Payload, "sha256:ba7816bf8f01cfea414140de5dae2223b00361a396177a9cb410ff61f20015ad log") {
		t.Errorf("no evidence in %s", job.Payload)
	}
}

func TestFinishGoesAheadOfProducers(t *testing.T) {
	w, _, agent := joined(t)
	for i := range 20 {
		w.must(w.bridge.Enqueue(protocol.Enqueue{ID: fmt.Sprint("backlog", i), Op: protocol.OpBrain,
			Payload: fmt.Sprintf(`{"args":["ensure-task","t%d","--workstream","ws","--success","s","--value","0"],"timeout":9}`, i)}))
	}
	w.before["commit"] = func() { w.addTask("x") }
	receipt, err := agent.Finish(t.Context(), "done")
	w.must(err)
	// Before the commit come three tasks, a registration and a claim, and nothing of the backlog.
	if agent.StaleCommits != 0 || receipt.Result.Generation != 6 {
		t.Errorf("committed at generation %d, after %d stale commits", receipt.Result.Generation, agent.StaleCommits)
	}
}

func TestAFinishThatRunsOutOfTimeBlamesTheStaleCommits(t *testing.T) {
	w, _, agent := joined(t)
	w.before["commit"] = func() {
		w.editTask("x")
		w.before["commit"] = func() { w.editTask("y"); w.stalled = true }
	}
	if _, err := agent.Finish(t.Context(), "done"); !errors.As(err, new(*client.PendingError)) || !strings.Contains(err.Error(), "made 2 commits stale") {
		t.Errorf("got %v", err)
	}
}

func TestALostLeaseIsRecovered(t *testing.T) {
	w, _, agent := joined(t)
	w.now = w.now.Add(time.Hour)
	_, err := agent.Finish(t.Context(), "late")
	wantRefusal(t, err, protocol.CodeTaskLeaseExpired)
	w.expect("renew-lease recover-stale")
	if err := agent.Renew(t.Context()); !errors.Is(err, client.ErrNoTask) {
		t.Errorf("renewing a lost task: %v", err)
	}
}

func TestClaimFindsTheTaskInHand(t *testing.T) {
	w, _, agent := joined(t)
	agent.Task = nil
	w.must(agent.Claim(t.Context()))
	w.expect("recover-stale claim renew-lease RUNNING")
	w.before["claim"] = func() { w.now = w.now.Add(time.Hour) }
	w.must(agent.Claim(t.Context()))
	w.expect("recover-stale claim renew-lease recover-stale claim RUNNING")
	if agent.Task.ID != "a" || agent.Task.LeaseGeneration != 2 {
		t.Errorf("holds %+v", agent.Task)
	}
}

func TestAPendingCommitIsAwaitedNotRepeated(t *testing.T) {
	w, c, agent := joined(t)
	w.before["renew-lease"] = func() { w.stalled = true }
	if _, err := agent.Finish(t.Context(), "done"); !errors.As(err, new(*client.PendingError)) {
		t.Fatalf("got %v", err)
	}
	w.expect("renew-lease commit")
	w.stalled = false
	_, err := c.Resume(agent.Session).Finish(t.Context(), "done")
	w.must(err)
	w.expect("verify-chain verify-claim-graph recover-stale claim RUNNING")
}

func TestAKilledFinishIsResumedFromItsSavedSession(t *testing.T) {
	w, c, agent := joined(t)
	agent.Save = func(client.Session) error { return errLost }
	if _, err := agent.Finish(t.Context(), "done"); !errors.Is(err, errLost) {
		t.Fatalf("with a session that cannot be saved: %v", err)
	}
	w.expect("renew-lease")

	var saved client.Session
	agent.Save = func(s client.Session) error { saved = s; return nil }
	w.before["commit"] = func() { w.editTask("x") }
	first, err := agent.Finish(t.Context(), "done")
	w.must(err)
	w.calls = nil
	resumed := c.Resume(saved)
	again, err := resumed.Finish(t.Context(), "done")
	w.must(err)
	w.expect("verify-chain verify-claim-graph recover-stale claim renew-lease RUNNING")
	if again.JobID != first.JobID || resumed.Task.ID != "b" {
		t.Errorf("settled %s, not %s, and holds %+v", again.JobID, first.JobID, resumed.Task)
	}
}

func TestHTTPTrustsOnlyTheBridge(t *testing.T) {
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a redirect was followed") }))
	defer elsewhere.Close()
	for _, handler := range []http.Handler{http.RedirectHandler(elsewhere.URL, http.StatusTemporaryRedirect), http.NotFoundHandler()} {
		proxy := httptest.NewServer(handler)
		_, err := (&client.HTTP{URL: proxy.URL, Token: "secret"}).Job(t.Context(), "j", 0)
		if err == nil || errors.As(err, new(*protocol.Refusal)) {
			t.Errorf("got %v, want an error that is no refusal", err)
		}
		proxy.Close()
	}
}
