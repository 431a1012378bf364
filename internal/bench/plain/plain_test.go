package plain

import (
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/leanovate/gopter"
	"github.com/leanovate/gopter/commands"
	"github.com/leanovate/gopter/gen"
	"pgregory.net/rapid"

	"bridgecheck/internal/bench/sample"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

var (
	seed   = flag.Int64("seed", 1, "the first seed")
	budget = flag.Duration("for", time.Second, "the CPU time to search for; shrinking comes on top")
)

// A round is short, so that the budget is kept. A case has about as many operations as one of the simulator's seeds.
const (
	casesPerRound  = 10
	actionsPerCase = 42
)

// search runs rounds until the budget is spent, and prints what it did.
func search(t *testing.T, round func(seed int64, m *model.Model, steps *sample.Steps)) {
	var steps sample.Steps
	var m model.Model
	began := sample.CPU()
	for i := int64(0); sample.CPU()-began < *budget && !t.Failed(); i++ {
		round(*seed<<32+i<<10, &m, &steps)
	}
	steps.Seconds = (sample.CPU() - began).Seconds()
	text, _ := json.Marshal(steps) // Numbers and strings always encode.
	fmt.Printf("%s\n", text)
}

// slots lists each action as often as its weight says. They are spread evenly,
// because rapid has no weights, and favours the first of a list.
func slots() (indexes []int) {
	type slot struct {
		place  float64
		action int
	}
	var all []slot
	for i, action := range actions {
		for n := range action.weight {
			all = append(all, slot{(float64(n) + 0.5) / float64(action.weight), i})
		}
	}
	slices.SortStableFunc(all, func(a, b slot) int { return cmp.Compare(a.place, b.place) })
	for _, s := range all {
		indexes = append(indexes, s.action)
	}
	return indexes
}

func TestRapid(t *testing.T) {
	set := func(name string, value any) {
		if err := flag.Set("rapid."+name, fmt.Sprint(value)); err != nil {
			t.Fatal(err)
		}
	}
	set("checks", casesPerRound)
	set("steps", actionsPerCase)
	set("nofailfile", true)
	search(t, func(seed int64, m *model.Model, steps *sample.Steps) {
		set("seed", seed)
		var l *testCase
		repeated := map[string]func(*rapid.T){}
		for slot, i := range slots() {
			repeated[fmt.Sprintf("%03d %s", slot, actions[i].name)] = func(t *rapid.T) {
				actions[i].make(&chooser{
					machine: l.machine,
					intn:    func(n int) int { return rapid.IntRange(0, n-1).Draw(t, "choice") },
					do: func(op protocol.Op) protocol.Reply {
						reply, err := l.step(op)
						if err != nil {
							t.Fatal(err)
						}
						return reply
					},
				})
			}
		}
		rapid.Check(t, func(t *rapid.T) {
			var err error
			if l, err = newTestCase(m, steps); err != nil {
				t.Fatal(err)
			}
			defer l.system.Close()
			t.Repeat(repeated)
		})
	})
}

// command is an action as gopter needs it: drawn before the case runs.
type command struct {
	ops  []protocol.Op
	jump protocol.Time
}

func (c command) String() string                 { return fmt.Sprint(c.ops, c.jump) }
func (command) PreCondition(commands.State) bool { return true }

func (c command) NextState(state commands.State) commands.State {
	m := state.(*machine)
	m.now += c.jump
	for _, op := range c.ops {
		m.model.Step(&m.state, m.now, op)
	}
	return m
}

func (c command) Run(system commands.SystemUnderTest) commands.Result {
	l := system.(*testCase)
	l.now += c.jump
	for _, op := range c.ops {
		if _, err := l.step(op); err != nil {
			return err
		}
	}
	return nil
}

func (command) PostCondition(_ commands.State, result commands.Result) *gopter.PropResult {
	return gopter.NewPropResult(result == nil, fmt.Sprint(result))
}

func genCommand(state commands.State) gopter.Gen {
	var weighted []gen.WeightedGen
	for _, action := range actions {
		weighted = append(weighted, gen.WeightedGen{Weight: action.weight, Gen: func(p *gopter.GenParameters) *gopter.GenResult {
			var c command
			from := state.(*machine)
			scratch := &machine{model: from.model, now: from.now}
			scratch.state.CopyFrom(&from.state)
			action.make(&chooser{machine: scratch, intn: p.Rng.Intn, do: func(op protocol.Op) protocol.Reply {
				c.ops = append(c.ops, op)
				return scratch.model.Step(&scratch.state, scratch.now, op)
			}})
			c.jump = scratch.now - from.now
			return gopter.NewGenResult(c, gopter.NoShrinker)
		}})
	}
	return gen.Weighted(weighted)
}

func TestGopter(t *testing.T) {
	search(t, func(seed int64, m *model.Model, steps *sample.Steps) {
		parameters := gopter.DefaultTestParametersWithSeed(seed)
		parameters.MinSuccessfulTests, parameters.MinSize, parameters.MaxSize = casesPerRound, actionsPerCase, actionsPerCase
		result := commands.Prop(&commands.ProtoCommands{
			InitialStateGen: func(*gopter.GenParameters) *gopter.GenResult {
				return gopter.NewGenResult(newMachine(m), gopter.NoShrinker)
			},
			GenCommandFunc: genCommand,
			NewSystemUnderTestFunc: func(commands.State) commands.SystemUnderTest {
				l, err := newTestCase(m, steps)
				if err != nil {
					t.Fatal(err)
				}
				return l
			},
			DestroySystemUnderTestFunc: func(l commands.SystemUnderTest) { l.(*testCase).system.Close() },
		}).Check(parameters)
		if !result.Passed() {
			t.Error(result.Status, result.Error, result.Labels)
		}
	})
}
