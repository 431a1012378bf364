package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"bridgecheck/impl"
	"bridgecheck/impl/client"
	"bridgecheck/impl/site"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

const (
	usualJobs = 10_000
	submits   = 2000
)

// timeBridge times each command of bridge, on a store whose jobs have each made a task.
func (t *timer) timeBridge(bridge, bridgecheck program) {
	dir := filepath.Join(t.scratch, fmt.Sprint("site", t.scale))
	db, artifacts := filepath.Join(dir, "bridge.db"), filepath.Join(dir, "artifacts")
	if t.err == nil {
		t.err = errors.Join(os.MkdirAll(artifacts, 0o777), fill(db, usualJobs*t.scale),
			os.WriteFile(filepath.Join(artifacts, "a.txt"), slices.Repeat([]byte("x"), protocol.MaxTextBytes/10*t.scale), 0o666))
	}
	if t.err != nil {
		return
	}
	bridge = bridge.with("BRIDGE_DB="+db, "BRIDGE_SESSIONS="+filepath.Join(dir, "sessions"), "BRIDGE_TOKEN=client", "BRIDGE_WORKER_TOKEN=worker")
	call := func(name, line string) { t.time("bridge "+name+" (10,000 jobs)", bridge, "%s", line) }

	stopServer := t.start(bridge, "serve", "--listen", "127.0.0.1:0")
	defer stopServer()
	c := t.awaitHealth(db)
	call("health", "health")
	call("submit status", "submit status")
	call("submit verify-chain", "submit verify-chain")
	call("job", "job job1")
	call("join", "join --workstream w --agent a")
	call("claim", "claim")
	call("renew", "renew")
	call("finish", "finish task1 --result done")
	call("fabric", "fabric")
	call("leave", "leave")
	t.timeSubmits(c, 1)
	t.timeSubmits(c, 16)
	t.time("bridgecheck audit (10,000 jobs)", bridgecheck, "audit %s", t.relative(db))
	call("qualify", "qualify checkpoint --evidence timed")
	call("raise-transport", "raise-transport")
	replica := t.relative(filepath.Join(dir, "copy.db"))
	call("replica make", "replica make "+replica)
	call("replica verify", "replica verify "+replica)
	call("set-writer", "set-writer host_bridge")

	stopWorker := t.start(bridge, "worker", "--brain", dir)
	defer stopWorker()
	t.awaitHealth(db)
	t.time("bridge read, through bridge worker (20 kB)", bridge, "read /brain/artifacts/a.txt")
	stopWorker()
	stopServer()
	call("replica restore", "replica restore "+replica)
}

// relative keeps any space in the checkout's path out of a command line.
func (t *timer) relative(path string) string {
	path, _ = filepath.Rel(t.scratch, path) // It is below the scratch folder.
	return path
}

// fill takes jobs through the queue, many at a time so that they share their syncs.
func fill(path string, jobs int) error {
	db, err := store.Open(path)
	if err != nil {
		return err
	}
	const workers = 100
	bridge := impl.New(db, time.Now)
	var group errgroup.Group
	for worker := range workers {
		group.Go(func() error {
			for n := worker + 1; n <= jobs; n += workers {
				payload := fmt.Sprintf(`{"args":["ensure-task","task%d","--workstream","w","--success","s","--value","-%[1]d"],"timeout":60}`, n)
				if err := bridge.Enqueue(protocol.Enqueue{ID: fmt.Sprint("job", n), Op: protocol.OpBrain, Payload: payload}); err != nil {
					return err
				}
				polled, err := bridge.Poll(protocol.Poll{Worker: fmt.Sprint("filler", worker), Writer: protocol.ValNative})
				if err == nil {
					_, err = bridge.Execute(polled.Lease.Fence)
				}
				if err == nil {
					err = bridge.Finish(protocol.Finish{Fence: polled.Lease.Fence, State: protocol.Complete, Result: "{}"})
				}
				if err != nil {
					return err
				}
			}
			return nil
		})
	}
	return errors.Join(group.Wait(), db.Close())
}

// start runs a program until stop is called.
func (t *timer) start(p program, args ...string) (stop func()) {
	ctx, cancel := context.WithCancel(t.ctx)
	command := t.command(ctx, p, args...)
	command.Cancel, command.WaitDelay = func() error { return command.Process.Signal(os.Interrupt) }, 10*time.Second
	if t.err == nil {
		t.err = command.Start()
	}
	return func() {
		cancel()
		_ = command.Wait() // It was interrupted, or has been waited for.
	}
}

func (t *timer) awaitHealth(db string) (c *client.Client) {
	for began := time.Now(); t.err == nil; time.Sleep(time.Millisecond) {
		url, err := site.Of(db).URL()
		if err == nil {
			c = client.New(url, "client")
			var health protocol.Health
			health, err = c.Transport.Health(t.ctx)
			if err == nil && health.ExecutorState == protocol.Healthy {
				if health.Authority.Writer == protocol.ValNative {
					t.note("bridge serve, until healthy (10,000 jobs)", time.Since(began).Seconds(), 0)
				}
				break
			}
		}
		if time.Since(began) > time.Minute {
			t.err = errors.Join(errors.New("the bridge is not healthy after a minute"), err)
		}
	}
	return c
}

// timeSubmits times the Go client, from a submit to its receipt.
func (t *timer) timeSubmits(c *client.Client, clients int) {
	if t.err != nil {
		return
	}
	seconds := make([]float64, submits)
	var group errgroup.Group
	group.SetLimit(clients)
	for i := range seconds {
		group.Go(func() (err error) {
			seconds[i], err = timed(func() error {
				_, err := c.Submit(t.ctx, "ensure-task", fmt.Sprintf("by%d-%d", clients, i), "--workstream", "v", "--success", "s", "--value", "1")
				return err
			})
			return err
		})
	}
	t.err = group.Wait()
	slices.Sort(seconds)
	t.note(fmt.Sprintf("HTTP submit to result, %d at a time, median (10,000 jobs)", clients), median(seconds), 0)
	t.note(fmt.Sprintf("HTTP submit to result, %d at a time, 99th percentile (10,000 jobs)", clients), seconds[submits*99/100], 0)
}
