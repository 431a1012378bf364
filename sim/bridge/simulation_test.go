package bridge_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/bridgetest"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/lockstep"
)

type perform = func(protocol.Op) (protocol.Reply, error)

// faulty is the real bridge, with something between it and its callers.
type faulty struct {
	*lockstep.Bridge
	twist func(real perform, op protocol.Op) (protocol.Reply, error)
}

func (f faulty) Connect(gate world.Gate) perform {
	real := f.Bridge.Connect(gate)
	if f.twist == nil {
		return real
	}
	return func(op protocol.Op) (protocol.Reply, error) { return f.twist(real, op) }
}

func play(t *testing.T, system faulty, text string, only ...string) *bridge.Simulation {
	t.Helper()
	var err error
	if system.Bridge, err = lockstep.NewBridge(); err != nil {
		t.Fatal(err)
	}
	w := bridge.New(system, properties.Selection{Strict: true, Only: only})
	t.Cleanup(w.Close)
	w.Play(bridgetest.Steps(t, text), engine.Mode{Trace: true})
	return w
}

func TestEachFaultLeavesWhatItShould(t *testing.T) {
	for fault, want := range map[string]string{
		"fail=2 => error":         "missing",
		"crash-before => crashed": "missing",
		"crash-after => crashed":  "READY",
		"commit-error => error":   "READY",
		"lose-request => lost":    "missing",
		"lose-reply => lost":      "READY",
		"repeat => refused":       "READY",
		"late-request => lost":    "missing",
		"late-reply => paused":    "READY",
		"pause => paused":         "missing",
	} {
		if w := play(t, faulty{}, "c enqueue a status !"+fault+"\nd read a => "+want); w.Failure != nil {
			t.Errorf("%s: %v", fault, w.Failure)
		}
	}
}

func TestStepsAreRecordedAsTheyTookEffect(t *testing.T) {
	w := play(t, faulty{}, "c health !pause=1 !fail=900\nc resume")
	if len(w.Steps) != 1 || w.Steps[0].String() != "c health" {
		t.Errorf("got %v", w.Steps)
	}
}

func TestAMisbehavingSystemFails(t *testing.T) {
	onPoll := func(do func(real perform, op protocol.Op) (protocol.Reply, error)) faulty {
		return faulty{twist: func(real perform, op protocol.Op) (protocol.Reply, error) {
			if _, polls := op.(*protocol.Poll); polls {
				return do(real, op)
			}
			return real(op)
		}}
	}
	for _, c := range []struct {
		name, property, message string
		system                  faulty
	}{
		{"panic", properties.NoCrash, "panicked: boom", onPoll(func(perform, protocol.Op) (protocol.Reply, error) { panic("boom") })},
		{"error", properties.NoCrash, "no fault injected", onPoll(func(perform, protocol.Op) (protocol.Reply, error) {
			return protocol.Reply{}, errors.New("oops")
		})},
		{"loop", properties.NoCrash, "hangs", onPoll(func(real perform, _ protocol.Op) (protocol.Reply, error) {
			for {
				_, _ = real(&protocol.ReadJob{})
			}
		})},
		{"wrong reply", properties.Agreement, `Outcome is "empty", the model says "leased"`, onPoll(func(perform, protocol.Op) (protocol.Reply, error) {
			return protocol.Reply{Polled: protocol.Polled{Outcome: protocol.Empty}}, nil
		})},
		{"extra row", properties.Agreement, `Jobs["b"] is present, the model says absent`, onPoll(func(real perform, op protocol.Op) (protocol.Reply, error) {
			_, _ = real(&protocol.Enqueue{ID: "b", Priority: -1})
			return real(op)
		})},
		{"no progress", properties.Drains, `job "a" is still READY`, onPoll(func(perform, protocol.Op) (protocol.Reply, error) {
			return protocol.Reply{Polled: protocol.Polled{Outcome: protocol.Busy}}, nil
		})},
	} {
		w := play(t, c.system, "c enqueue a status\np poll w", c.property)
		if w.Failure == nil || w.Failure.Invariant != c.property || !strings.Contains(w.Failure.Message, c.message) {
			t.Errorf("%s: got %v", c.name, w.Failure)
		} else if last := w.Frames[len(w.Frames)-1]; last.Broken != w.Failure.Message {
			t.Errorf("%s: the last frame is %+v", c.name, last)
		}
	}
}

func TestAScenarioThatDoesNotApplyFails(t *testing.T) {
	for text, want := range map[string]string{
		"p poll w => leased a":            `expected ["leased" "a"], but the reply is: empty`,
		"p execute typo":                  `there is no job "typo"`,
		"p poll w !pause\np poll w":       "p is paused",
		"x finish":                        "x has not joined",
		"o restore":                       "no replica",
		"p poll w !lose-reply=2 => empty": "did not reach its pause or fault",
		"p poll w !pause=1 => empty":      "did not reach its pause or fault",
	} {
		if f := play(t, faulty{}, text).Failure; f == nil || f.Invariant != properties.Expectations || !strings.Contains(f.Message, want) || f.Line < 2 {
			t.Errorf("%q: got %v", text, f)
		}
	}
}

func TestAHeartbeatThatIsReadShowsInTheRunWithoutIt(t *testing.T) {
	beating := false
	w := play(t, faulty{twist: func(real perform, op protocol.Op) (protocol.Reply, error) {
		if _, beats := op.(*protocol.Beat); beats {
			beating = true
		} else if beating {
			beating = false
			return protocol.Reply{Polled: protocol.Polled{Outcome: protocol.Busy}}, nil
		}
		return real(op)
	}}, "h beat i\np poll w", properties.HeartbeatNoAuthority)
	if w.Failure == nil || w.Failure.Invariant != properties.HeartbeatNoAuthority {
		t.Errorf("got %v", w.Failure)
	}
}

// The run without heartbeats turns the checks off. If they stayed off, every later seed would pass.
func TestTheRunAfterOneWithoutHeartbeatsIsChecked(t *testing.T) {
	w := play(t, faulty{}, "h beat i\nc enqueue a status\np poll w")
	var first, second reports.Run
	w.Record(&first)
	w.Play(slices.Clone(w.Steps[:3]), engine.Mode{})
	w.Record(&second)
	if diff := cmp.Diff(first, second); w.Failure != nil || first.Steps == 0 || diff != "" {
		t.Errorf("failure %v, %d steps: %s", w.Failure, first.Steps, diff)
	}
}

func TestServingALongQueueIsNoHang(t *testing.T) {
	var text strings.Builder
	for i := range 1700 { // Their polls, executions and results are more calls than a step may make without progress.
		fmt.Fprintf(&text, "c enqueue j%d status\n", i)
	}
	subject, err := lockstep.NewBridge()
	if err != nil {
		t.Fatal(err)
	}
	w := bridge.New(subject, properties.Selection{Strict: true, Only: []string{properties.NoCrash}})
	defer w.Close()
	if w.Start(bridgetest.Steps(t, text.String()+"c submit status => ok")); w.Failure != nil {
		t.Error(w.Failure.Message)
	}
}
