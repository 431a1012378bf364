package server_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/impl/client"
	"bridgecheck/impl/executor"
	"bridgecheck/impl/server"
	"bridgecheck/model/protocol"
)

// The first release wrote this file. It has the tasks a, b and c, each in a workstream whose name has 20,001 bytes;
// a task and an agent in the workstream w, whose IDs have 2,000; and a job named status, which lists them.
func TestAStoreWithLongNamesCanBeJoined(t *testing.T) {
	packed, err := os.Open("testdata/long-names.db.gz")
	must(t, err)
	defer packed.Close()
	unpacked, err := gzip.NewReader(packed)
	must(t, err)
	image, err := io.ReadAll(unpacked)
	must(t, err)
	db := filepath.Join(t.TempDir(), "old.db")
	must(t, os.WriteFile(db, image, 0o600))
	f := start(t, server.Config{DB: db})

	// Joining verifies the chain, so it also shows that no row has changed.
	agent, err := (&client.Client{Transport: f.client}).Join(t.Context(), client.Identity{Agent: "new", Workstream: "w"})
	must(t, err)
	for _, status := range []*protocol.Status{agent.Status, f.await("status").Receipt.Result.Status} {
		if status.Free != 4 || !status.Cut || len(status.Tasks) != 0 || len(status.Workstreams) != 1 {
			t.Errorf("the status counts %d tasks, lists %d and %d workstreams, and has cut=%v", status.Free, len(status.Tasks), len(status.Workstreams), status.Cut)
		}
	}
	if agent.Task == nil || agent.Task.ID != strings.Repeat("t", 2000) {
		t.Fatal("the agent did not get the task with the long ID")
	}
	_, err = agent.Finish(t.Context(), "done")
	must(t, err)
}

func TestARemoteWorkerCanReportTheLargestReceipt(t *testing.T) {
	f := start(t, server.Config{NoExecutor: true})
	f.sql(`UPDATE brain_control_plane_authority_v1 SET writer = 'host_bridge'`)
	worker := executor.Executor{Queue: f.worker, Worker: protocol.Poll{Worker: "w", Writer: protocol.HostBridge}}
	// Many encoders escape both characters, which would make this text three times as long.
	text := strings.Repeat("<\u2028", protocol.MaxPayloadBytes/4-50)
	var job protocol.JobView
	for i, args := range []string{
		`"register-agent","a","--workstream","w","--role","r","--type","CHAT","--capabilities","[]"`,
		`"ensure-task","t","--workstream","w","--value","1","--success","` + text + `"`,
		`"supersede-task-context","t","--context","` + text + `"`,
		`"claim","--agent","a"`,
		`"checkpoint","--agent","a","--task","t","--lease-generation","1","--note","` + text + `"`,
		`"ensure-task","t","--workstream","w","--value","1","--success","` + text + `"`,
	} {
		id := fmt.Sprint("job", i)
		f.enqueue(id, `{"args":[`+args+`],"timeout":120}`)
		_, err := worker.Step(t.Context())
		must(t, err)
		if job = f.await(id); job.State != protocol.Complete || job.Cut {
			t.Fatalf("%.30s: %s %s, cut=%v", args, job.State, job.Error, job.Cut)
		}
	}
	if r := job.Receipt.Result; r.Success != text || r.Context != text || r.Checkpoint != text {
		t.Error("the receipt does not hold the task's texts whole")
	}
}

func TestAnOversizeReportEndsItsJob(t *testing.T) {
	f := start(t, server.Config{NoExecutor: true})
	long := strings.Repeat("x", protocol.MaxResultBytes)
	report := func(id string, finish protocol.Finish) protocol.JobView {
		f.enqueue(id, status)
		finish.Fence = f.lease().Fence
		must(t, f.worker.Finish(t.Context(), finish))
		return f.await(id)
	}
	job := report("result", protocol.Finish{State: protocol.Complete, Result: protocol.Text(`"` + long + `"`)})
	if job.State != protocol.Failed || !strings.Contains(string(job.Error), string(protocol.CodeResultTooLarge)) {
		t.Errorf("%s %s", job.State, job.Error)
	}
	job = report("message", protocol.Finish{State: protocol.Failed, Failure: protocol.Failure{Code: "OWN", Message: long}})
	if want := `{"code":"OWN","message":"` + long[:protocol.MaxMessageBytes] + `"}`; string(job.Error) != want {
		t.Errorf("the error has %d bytes: %.60s", len(job.Error), job.Error)
	}
}

// Each column is at its limit, and each byte takes six in JSON. The receipt has five texts of a payload's size.
func TestTheClientCanReadTheLargestJob(t *testing.T) {
	f := start(t, server.Config{NoExecutor: true})
	worst := func(bytes int) string { return strings.Repeat("\x01", bytes) }
	id, text := worst(protocol.MaxJobIDBytes), strings.Repeat("x", protocol.MaxPayloadBytes)
	f.sql(`INSERT INTO brain_bridge_jobs (id, op, lease_owner, payload_json, result_json, error_json, state, created_at, updated_at)
		VALUES (?1, ?2, ?2, ?3, ?4, ?5, 'FAILED', datetime('now'), datetime('now'))`,
		id, worst(protocol.MaxNameBytes), worst(protocol.MaxPayloadBytes), worst(protocol.MaxResultBytes), worst(protocol.MaxErrorBytes))
	f.sql(`INSERT INTO bridge_receipts VALUES (?1, '', '', json_object('task', ?2, 'workstream', ?2, 'success', ?2, 'context', ?2, 'checkpoint', ?2))`, id, text)
	reader := client.HTTP{URL: f.URL, Token: clientToken}
	job, err := reader.Job(t.Context(), id, 0)
	must(t, err)
	if job.Cut || len(job.Result) != protocol.MaxResultBytes || len(job.Error) != protocol.MaxErrorBytes || job.Receipt.Result.Checkpoint != text {
		t.Errorf("cut=%v, with %d bytes of result and %d of error", job.Cut, len(job.Result), len(job.Error))
	}

	f.sql(`INSERT INTO brain_bridge_jobs (id, error_json, state, created_at, updated_at) VALUES ('over', ?, 'FAILED', datetime('now'), datetime('now'))`,
		worst(protocol.MaxErrorBytes+1))
	if job := f.await("over"); !job.Cut || job.Error != "" {
		t.Errorf("cut=%v, with %d bytes of error", job.Cut, len(job.Error))
	}
}
