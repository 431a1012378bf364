package bridge_test

import (
	"math"
	"reflect"
	"strings"
	"testing"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/laws"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
	"bridgecheck/sim/bridge/bridgetest"
	"bridgecheck/sim/bridge/world"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/lockstep"
)

// skewed is the real bridge, with a bug between it and its callers.
type skewed struct {
	world.Subject
	job        func(*protocol.Enqueue)
	resultSkew time.Duration
}

type skewedGate struct {
	world.Gate
	skew time.Duration
}

func (g *skewedGate) Now() time.Time { return g.Gate.Now().Add(g.skew) }

func (s skewed) Connect(gate world.Gate) func(protocol.Op) (protocol.Reply, error) {
	g := &skewedGate{Gate: gate}
	perform := s.Subject.Connect(g)
	return func(op protocol.Op) (protocol.Reply, error) {
		g.skew = 0
		if job, ok := op.(*protocol.Enqueue); ok && s.job != nil {
			changed := *job
			s.job(&changed)
			op = &changed
		} else if _, ok := op.(*protocol.Finish); ok {
			g.skew = s.resultSkew
		}
		return perform(op)
	}
}

func misreads(text, as string) skewed {
	return skewed{job: func(job *protocol.Enqueue) { job.Payload = strings.ReplaceAll(job.Payload, text, as) }}
}

// on returns a simulation of the real bridge, with the bug.
func on(t testing.TB, bug skewed, only ...string) *bridge.Simulation {
	var err error
	if bug.Subject, err = lockstep.NewBridge(); err != nil {
		t.Fatal(err)
	}
	s := bridge.New(bug, properties.Selection{Strict: true, Only: only})
	t.Cleanup(s.Close)
	return s
}

func TestEachLawCatchesItsBug(t *testing.T) {
	bugs := map[string]skewed{
		"law-order": {job: func(job *protocol.Enqueue) { job.Priority = protocol.Priority(math.Trunc(float64(job.Priority))) }},
		// Squeezed under the cap, large priorities keep their order.
		"law-cap":         {job: func(job *protocol.Enqueue) { job.Priority = protocol.Priority(math.Log(float64(job.Priority))) }},
		"law-barrier":     misreads("verify-claim-graph", "ensure-task"),
		"law-pair":        misreads("--agent=a", "--agent:a"),
		"law-dispatch":    misreads(":121", ":120"),
		"law-lease-edges": {resultSkew: -time.Second},
	}
	for _, law := range laws.All {
		t.Run(law.ID, func(t *testing.T) {
			var record reports.Run
			broken := on(t, bugs[law.ID], law.ID).CheckLaws(1, engine.Mode{}, &record)
			if len(broken) != 1 || broken[0].Failure.Invariant != law.ID || len(record.Problems) > 0 {
				t.Fatalf("broken %v, problems %v", broken, record.Problems)
			}
			text := (&scenarios.Scenario{Steps: broken[0].Steps}).String()
			saved, err := bridge.Grammar.Parse(law.ID, strings.NewReader(text))
			if err != nil || len(saved.Steps) > 8 {
				t.Fatalf("not a short scenario: %v\n%s", err, text)
			}
			for buggy, bug := range map[bool]skewed{true: bugs[law.ID], false: {}} {
				if failure := on(t, bug).Play(saved.Steps, engine.Mode{NoEnding: true}).Failure; (failure != nil) != buggy {
					t.Errorf("with the bug: %v, failure: %v\n%s", buggy, failure, text)
				}
			}
		})
	}
}

func TestLawsHoldAndFollowTheirSeed(t *testing.T) {
	s := bridgetest.New(t)
	var records [3]reports.Run
	for i, seed := range []uint64{1, 1, 2} {
		if broken := s.CheckLaws(seed, engine.Mode{}, &records[i]); len(broken) > 0 || len(records[i].Problems) > 0 {
			t.Errorf("seed %d: %v %v", seed, broken, records[i].Problems)
		}
		for _, row := range records[i].Properties {
			if row.Exercised < 10 {
				t.Errorf("seed %d exercises %s only %d times", seed, row.ID, row.Exercised)
			}
		}
	}
	if !reflect.DeepEqual(records[0], records[1]) || reflect.DeepEqual(records[0], records[2]) {
		t.Error("the cases do not follow the seed")
	}
}

func BenchmarkLaws(b *testing.B) {
	s := bridgetest.New(b)
	for seed := uint64(0); b.Loop(); seed++ {
		if broken := s.CheckLaws(seed, engine.Mode{}, &reports.Run{}); len(broken) > 0 {
			b.Fatalf("seed %d: %v", seed, broken[0].Failure)
		}
	}
}
