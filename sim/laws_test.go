package sim

import (
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties/laws"
	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim/seam"
	"bridgecheck/sim/world"
)

// skewed is the real bridge, with a bug between it and its callers.
type skewed struct {
	seam.System
	job        func(*protocol.Enqueue)
	resultSkew time.Duration
}

type skewedGate struct {
	seam.Gate
	skew time.Duration
}

func (g *skewedGate) Now() time.Time { return g.Gate.Now().Add(g.skew) }

func (s skewed) Connect(gate seam.Gate) func(protocol.Op) (protocol.Reply, error) {
	g := &skewedGate{Gate: gate}
	perform := s.System.Connect(g)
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

func lawBridge(t testing.TB) *seam.Bridge {
	bridge, err := seam.NewBridge()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(bridge.Close)
	return bridge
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
	bridge := lawBridge(t)
	for _, law := range laws.All {
		t.Run(law.ID, func(t *testing.T) {
			bug, result := bugs[law.ID], &response{}
			bug.System = bridge
			checkLaws(bug, nil, &request{First: 1, Subject: Subject{Only: []string{law.ID}}}, result)
			if len(result.Findings) != 1 || result.Findings[0].Property != law.ID || len(result.Run.Problems) > 0 {
				t.Fatalf("findings %v, problems %v", result.Findings, result.Run.Problems)
			}
			text := (&scenarios.Scenario{Steps: result.Findings[0].Script}).String()
			saved, err := scenarios.Parse(law.ID, strings.NewReader(text))
			if err != nil || len(saved.Steps) > 8 {
				t.Fatalf("not a short scenario: %v\n%s", err, text)
			}
			for _, system := range []seam.System{bug, bridge} {
				_, buggy := system.(skewed)
				w := world.New(system)
				w.Play(saved.Steps)
				if (w.Failure != nil) != buggy {
					t.Errorf("with the bug: %v, failure: %v\n%s", buggy, w.Failure, text)
				}
				w.Close()
			}
		})
	}
}

func TestLawsHoldAndFollowTheirSeed(t *testing.T) {
	bridge := lawBridge(t)
	var results [3]response
	for i, seed := range []uint64{1, 1, 2} {
		checkLaws(bridge, nil, &request{First: seed}, &results[i])
		if len(results[i].Findings) > 0 || len(results[i].Run.Problems) > 0 {
			t.Errorf("seed %d: %v %v", seed, results[i].Findings, results[i].Run.Problems)
		}
		for _, row := range results[i].Run.Properties {
			if row.Exercised < 10 {
				t.Errorf("seed %d exercises %s only %d times", seed, row.ID, row.Exercised)
			}
		}
	}
	if !reflect.DeepEqual(results[0], results[1]) || reflect.DeepEqual(results[0], results[2]) {
		t.Error("the cases do not follow the seed")
	}
}

func TestRecordListsOnlyTheLawsThatRan(t *testing.T) {
	for name, c := range map[string]struct {
		options Options
		want    int
	}{
		"by default":   {Options{}, len(laws.All)},
		"only one":     {Options{Subject: Subject{Only: []string{"law-cap"}}}, 1},
		"only another": {Options{Subject: Subject{Only: []string{"single-flight"}}}, 0},
		"seeds only":   {Options{SeedsOnly: true}, 0},
		"second shard": {Options{Shard: 2, Shards: 2}, 0},
	} {
		c.options.Seeds, c.options.First, c.options.Jobs, c.options.Out = 2, new(uint64(1)), 1, t.TempDir()
		run := Check(t.Context(), c.options)
		ran := slices.DeleteFunc(run.Properties, func(p reports.Property) bool { return !laws.Exists(p.ID) })
		if len(ran) != c.want || len(run.Failures) > 0 || len(run.Problems) > 0 {
			t.Errorf("%s: %d laws, want %d; failures %v, problems %v", name, len(ran), c.want, run.Failures, run.Problems)
		}
	}
}

func BenchmarkLaws(b *testing.B) {
	bridge := lawBridge(b)
	for seed := uint64(0); b.Loop(); seed++ {
		result := &response{}
		checkLaws(bridge, nil, &request{First: seed}, result)
		if len(result.Findings) > 0 {
			b.Fatalf("seed %d: %v", seed, result.Findings)
		}
	}
}
