package executor_test

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"bridgecheck/impl/executor"
	"bridgecheck/model/protocol"
)

var (
	errLost   = errors.New("lost")
	errFenced = &protocol.Refusal{Outcome: protocol.Refused, Reason: "fenced"}
)

// script is a queue whose answers are set by the test.
type script struct {
	mu         sync.Mutex
	leases     []protocol.Lease // One for each poll that finds the worker free.
	busy       bool
	takes      time.Duration // Each execution.
	deaf       bool          // Whether an execution ignores its context, as a local one does.
	receipt    protocol.Receipt
	pollErr    []error // Of the polls that lease.
	executeErr []error
	finishErr  []error

	polls      []time.Time
	executions int
	finishes   []protocol.Finish
}

func next(errs *[]error) (err error) {
	if len(*errs) > 0 {
		err, *errs = (*errs)[0], (*errs)[1:]
	}
	return err
}

func (s *script) add(op, payload string) *script {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.leases = append(s.leases, protocol.Lease{Fence: protocol.Fence{JobID: "j"}, Op: op, Payload: payload})
	return s
}

func (s *script) status() *script {
	return s.add(protocol.OpBrain, `{"args":["status"],"timeout":100}`)
}

func (s *script) Poll(context.Context, protocol.Poll) (protocol.Polled, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.polls = append(s.polls, time.Now())
	switch {
	case s.busy:
		return protocol.Polled{Outcome: protocol.Busy}, nil
	case len(s.leases) == 0:
		return protocol.Polled{Outcome: protocol.Empty}, nil
	}
	lease := s.leases[0]
	s.leases, s.busy = s.leases[1:], true
	return protocol.Polled{Outcome: protocol.Granted, Lease: lease}, next(&s.pollErr)
}

func (s *script) Execute(ctx context.Context, _ protocol.Fence) (protocol.Receipt, error) {
	s.executions++
	if s.deaf {
		ctx = context.Background()
	}
	select {
	case <-time.After(s.takes):
		return s.receipt, next(&s.executeErr)
	case <-ctx.Done():
		return protocol.Receipt{}, ctx.Err()
	}
}

func (s *script) Finish(_ context.Context, finish protocol.Finish) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.finishes, s.busy = append(s.finishes, finish), false
	return next(&s.finishErr)
}

func (s *script) reports() (reports []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.finishes {
		reports = append(reports, string(f.State)+string(f.Failure.Code))
	}
	return reports
}

func TestStep(t *testing.T) {
	for name, c := range map[string]struct {
		queue      *script
		executions int
		reports    []string
		fails      bool
	}{
		"success":                {&script{}, 1, []string{"COMPLETE"}, false},
		"refusal":                {&script{receipt: protocol.Receipt{Code: protocol.CodeStaleWrite}}, 1, []string{"FAILEDSTALE_WORKSTREAM_WRITE"}, false},
		"at the timeout":         {&script{takes: 100 * time.Second}, 1, []string{"COMPLETE"}, false},
		"past the timeout":       {&script{takes: 101 * time.Second}, 1, []string{"FAILEDBRAIN_COMMAND_TIMEOUT"}, false},
		"retries count as time":  {&script{takes: 60 * time.Second, executeErr: []error{errLost, errLost}}, 2, []string{"FAILEDBRAIN_COMMAND_TIMEOUT"}, false},
		"lost execution":         {&script{executeErr: []error{errLost}}, 2, []string{"COMPLETE"}, false},
		"every execution lost":   {&script{executeErr: slices.Repeat([]error{errLost}, 99)}, 6, nil, true},
		"fenced":                 {&script{executeErr: []error{errFenced}}, 1, nil, true},
		"lost reply to a result": {&script{finishErr: []error{errLost, errFenced}}, 1, []string{"COMPLETE", "COMPLETE"}, false},
		"refused result":         {&script{finishErr: []error{errFenced}}, 1, []string{"COMPLETE"}, true},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				outcome, err := (&executor.Executor{Queue: c.queue.status()}).Step(t.Context())
				if outcome != protocol.Granted || (err != nil) != c.fails || c.queue.executions != c.executions || !slices.Equal(c.queue.reports(), c.reports) {
					t.Errorf("got %s, %v, %d executions, reports %v", outcome, err, c.queue.executions, c.queue.reports())
				}
			})
		})
	}
}

// running starts Run, and returns a function that stops it and waits.
func running(t *testing.T, queue *script, wake chan struct{}) (stop func()) {
	ctx, cancel := context.WithCancel(t.Context())
	var wg sync.WaitGroup
	wg.Go(func() { (&executor.Executor{Queue: queue}).Run(ctx, wake, 10*time.Second) })
	synctest.Wait()
	return func() { cancel(); wg.Wait() }
}

func TestRunIsIdleUntilWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue, wake := &script{}, make(chan struct{}, 1)
		defer running(t, queue, wake)()
		time.Sleep(65 * time.Second)
		queue.status().status()
		if len(queue.polls) != 7 {
			t.Errorf("%d polls in 65 idle seconds, want 7", len(queue.polls))
		}
		wake <- struct{}{}
		time.Sleep(time.Millisecond)
		if got := queue.reports(); len(got) != 2 {
			t.Errorf("after one wake: %v, want both jobs", got)
		}
	})
}

func TestRunPollsWhileBusyAndFinishesBeforeItStops(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := (&script{takes: 95 * time.Second, deaf: true}).status().status()
		running(t, queue, nil)()
		if got := queue.reports(); !slices.Equal(got, []string{"COMPLETE"}) {
			t.Errorf("reports %v, want only that of the job in hand", got)
		}
		times := append(slices.Clone(queue.polls), time.Now())
		for i := range queue.polls {
			if gap := times[i+1].Sub(times[i]); gap >= protocol.HealthyPollSeconds*time.Second {
				t.Errorf("no poll for %v", gap)
			}
		}
	})
}

func TestRunGivesUpOnACallThatHangs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		queue := (&script{takes: time.Hour}).status()
		defer running(t, queue, nil)()
		time.Sleep(101 * time.Second)
		if got := queue.reports(); !slices.Equal(got, []string{"FAILEDBRAIN_COMMAND_TIMEOUT"}) {
			t.Errorf("reports %v", got)
		}
	})
}

// outage is a queue that takes no report before a time.
type outage struct {
	*script
	until time.Time
}

func (q outage) Finish(ctx context.Context, finish protocol.Finish) error {
	if time.Now().Before(q.until) {
		return errLost
	}
	return q.script.Finish(ctx, finish)
}

func TestRunTriesToReportForAWholeLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		queue := outage{(&script{}).status(), time.Now().Add((protocol.QueueLeaseSeconds - 1) * time.Second)}
		(&executor.Executor{Queue: queue}).Run(ctx, nil, time.Second)
		if got := queue.reports(); !slices.Equal(got, []string{"COMPLETE"}) {
			t.Errorf("reports %v", got)
		}
	})
}

func TestRunSaysWhyALostLeaseStallsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		queue := (&script{pollErr: []error{nil, errLost}}).status().status()
		(&executor.Executor{Queue: queue, Log: slog.New(slog.NewTextHandler(&log, nil))}).Run(ctx, nil, time.Second)
		if strings.Count(log.String(), "raise-transport") != 1 {
			t.Errorf("log:\n%s", &log)
		}
	})
}

func TestReadText(t *testing.T) {
	outside, brain := t.TempDir(), t.TempDir()
	artifacts := filepath.Join(brain, "artifacts")
	full := strings.Repeat("x", protocol.MaxTextBytes)
	err := errors.Join(
		os.MkdirAll(filepath.Join(artifacts, "folder"), 0o700),
		os.WriteFile(filepath.Join(outside, "private"), []byte("private"), 0o600),
		os.WriteFile(filepath.Join(artifacts, "full"), []byte(full), 0o600),
		os.WriteFile(filepath.Join(artifacts, "large"), []byte(full+"x"), 0o600),
		os.WriteFile(filepath.Join(artifacts, "binary"), []byte("\xff"), 0o600),
		os.Symlink(filepath.Join(outside, "private"), filepath.Join(artifacts, "out")),
		os.Symlink("full", filepath.Join(artifacts, "in")))
	root, openErr := os.OpenRoot(brain)
	if err := errors.Join(err, openErr); err != nil {
		t.Fatal(err)
	}
	defer root.Close()
	for name, failure := range map[string]string{
		"full": "", "in": "", "large": "larger than", "binary": "not UTF-8", "out": "escapes", "folder": "not a regular file", "none": "no such file",
	} {
		path := "/brain/artifacts/" + name
		queue := new(script).add(protocol.OpReadText, `{"path":"`+path+`"}`)
		if _, err := (&executor.Executor{Queue: queue, Files: root.FS()}).Step(t.Context()); err != nil || queue.executions > 0 {
			t.Fatalf("%s: %v, %d executions", name, err, queue.executions)
		}
		got := queue.finishes[0]
		if failure == "" && string(got.Result) != `{"path":"`+path+`","text":"`+full+`"}` ||
			failure != "" && (got.Failure.Code != protocol.CodeReadFailed || !strings.Contains(got.Failure.Message, failure)) {
			t.Errorf("%s: %s %.60s %v", name, got.State, got.Result, got.Failure)
		}
	}
}
