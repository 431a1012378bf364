package explore

import (
	"fmt"
	"maps"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/explore/graph"
	"bridgecheck/sim/explore/space"
)

func searched(t *testing.T, c Configuration, symmetry bool) *graph.Graph {
	t.Helper()
	s := &search{Configuration: c, symmetry: symmetry, newModel: func() stepper { return &model.Model{} }}
	if err := s.run(t.Context(), 2, graph.Options{MemoryBytes: 1 << 30}); err != nil {
		t.Fatal(err)
	}
	return s.graph
}

func TestSymmetryLosesNoState(t *testing.T) {
	for _, c := range []Configuration{queue(2, 3, 90), leases(2, 3, 90), pair(2, 3)} {
		reduced, full := searched(t, c, true), searched(t, c, false)
		plain, symmetric, forms := space.New(c.Bounds, false), space.New(c.Bounds, true), map[graph.Key]bool{}
		var n space.Node
		for i := range graph.Index(full.Len()) {
			plain.Decode(full.Key(i), &n)
			forms[symmetric.Encode(&n)] = true
		}
		if full.Len() <= reduced.Len() || !maps.Equal(forms, keysWithin(reduced, reduced.Len())) {
			t.Errorf("%s: %d states have %d canonical forms, but the reduced search has %d", c.Name, full.Len(), len(forms), reduced.Len())
		}
	}
}

func keysWithin(g *graph.Graph, depth int) map[graph.Key]bool {
	keys := map[graph.Key]bool{}
	for i := graph.Index(0); int(i) < g.Len() && len(g.Path(i)) <= depth; i++ {
		keys[g.Key(i)] = true
	}
	return keys
}

// The search here has no reduction at all: whole states, with their real names, times and history.
func TestUnreducedSearchHasTheSameCanonicalForms(t *testing.T) {
	for _, c := range Presets["small"].Configurations {
		reduced, plain, symmetric := searched(t, c, true), space.New(c.Bounds, false), space.New(c.Bounds, true)
		m, seen, forms := newMachine(&model.Model{}), map[string]bool{}, map[graph.Key]bool{}
		var moves space.Moves
		for depth, level := 1, []*space.Node{initial()}; len(seen) < 1500; depth++ {
			var next []*space.Node
			for _, n := range level {
				forms[symmetric.Encode(n)] = true
				plain.Fill(&moves, n)
				for _, move := range moves.List {
					m.start(n)
					plain.Play(m, n.Writer, move)
					if !m.changed {
						continue
					}
					if whole := fmt.Sprint(*m.node); !seen[whole] {
						seen[whole], forms[symmetric.Encode(m.node)], next = true, true, append(next, clone(m.node))
					}
				}
			}
			level = next
			if !maps.Equal(forms, keysWithin(reduced, depth)) {
				t.Fatalf("%s, within %d moves: %d canonical forms, but the reduced search has %d", c.Name, depth, len(forms), len(keysWithin(reduced, depth)))
			}
		}
	}
}

func TestDecodedStatesKeepTheirKeys(t *testing.T) {
	for _, c := range Presets["small"].Configurations {
		g, s := searched(t, c, true), space.New(c.Bounds, true)
		var n space.Node
		for i := range graph.Index(g.Len()) {
			s.Decode(g.Key(i), &n)
			if s.Encode(&n) != g.Key(i) {
				t.Fatalf("%s: the key %x decodes to a state with another: %v", c.Name, g.Key(i), n)
			}
		}
	}
}

func TestSpinReachesTheSameStates(t *testing.T) {
	source, err := filepath.Abs("queue.pml")
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ open, workers, ticks, states int }{{2, 3, 3, 29_447}, {3, 2, 2, 153_906}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			tick := protocol.Time(protocol.QueueLeaseSeconds / c.ticks)
			if ours := searched(t, queue(c.open, c.workers, tick), false).Len(); ours != c.states {
				t.Errorf("our search reaches %d states, want %d", ours, c.states)
			}
			for _, tool := range []string{"spin", "gcc"} {
				if _, err := exec.LookPath(tool); err != nil {
					t.Skipf("the Promela cross-check needs %s (apt-get install spin gcc)", tool)
				}
			}
			dir := t.TempDir()
			var output []byte
			for _, line := range [][]string{
				{"spin", fmt.Sprint("-DOPEN=", c.open), fmt.Sprint("-DWORKERS=", c.workers), fmt.Sprint("-DTICKS=", c.ticks), "-a", source},
				{"gcc", "-w", "-DSAFETY", "-DNOREDUCE", "-o", "pan", "pan.c"},
				{filepath.Join(dir, "pan"), "-n", "-m100000", "-w20"},
			} {
				command := exec.CommandContext(t.Context(), line[0], line[1:]...)
				command.Dir = dir
				if output, err = command.CombinedOutput(); err != nil {
					t.Fatalf("%s: %v\n%s", line, err, output)
				}
			}
			said := func(text string) bool { return strings.Contains(string(output), text) }
			if !said(fmt.Sprintf(" %d states, stored", c.states)) || !said("errors: 0") || said("too small") {
				t.Errorf("Spin does not report %d states and no error:\n%s", c.states, output)
			}
		})
	}
}
