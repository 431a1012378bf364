package server_test

import (
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/client"
	"bridgecheck/impl/server"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

func TestAServerWhoseDatabaseIsRemovedHaltsAndMakesWay(t *testing.T) {
	f := start(t, server.Config{})
	f.enqueue("kept", status)
	f.await("kept")
	must(t, os.Remove(f.db))

	if code, body := f.request("POST /jobs", clientToken, `{"id":"late","priority":0,"op":"brain","payload_json":"{}"}`); code != http.StatusServiceUnavailable {
		t.Errorf("a new job got %d %s", code, body)
	}
	if _, err := f.client.Health(t.Context()); !errors.Is(err, client.ErrUnhealthy) {
		t.Errorf("health gave %v", err)
	}
	saved, _ := filepath.Glob(f.db + ".rescued-*")
	if len(saved) != 1 {
		t.Fatalf("it saved %v", saved)
	}
	rescued, err := store.OpenReadOnly(saved[0])
	must(t, err)
	defer rescued.Close()
	if job, err := impl.New(rescued, time.Now).Job("kept"); job.State != protocol.Complete {
		t.Errorf("the saved job is %q: %v", job.State, err)
	}

	// The halted server must give up the executor's lock.
	next := start(t, server.Config{DB: f.db})
	next.enqueue("new", status)
	if job := next.await("new"); job.State != protocol.Complete {
		t.Errorf("the next server left its job %s", job.State)
	}
}
