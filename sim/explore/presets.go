package explore

import (
	"fmt"
	"strings"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/sim/explore/space"
)

// Configuration is one bounded search.
type Configuration struct {
	Name string
	space.Bounds
	Streams bool     // Also look for a cycle that starves a commit, which means keeping the transitions.
	Covers  []string // The properties that it is there to exercise.
}

// Preset is a list of configurations, and what it may cost.
type Preset struct {
	Configurations []Configuration
	// The transitions of this many states of each configuration are also executed on SQLite.
	StatesOnSQLite int
	Time           time.Duration // A budget with room for a slow machine.
}

const everyState = 1 << 31

// Presets are the searches by name. "spin" is the one that is timed against queue.pml.
var Presets = map[string]Preset{
	"small": {StatesOnSQLite: everyState, Time: 5 * time.Minute, Configurations: []Configuration{
		queue(2, 2, 180), leases(2, 2, 180), barrier(2, 2), pair(2, 2), stream(2, 1),
		tasks(2, 3, 180), guards(1, 1), authority(1, 180), heartbeats(1, 2, 300),
	}},
	"ci": {StatesOnSQLite: 1000, Time: 20 * time.Minute, Configurations: []Configuration{
		queue(4, 2, 90), leases(3, 3, 60), barrier(4, 2), pair(4, 2), stream(4, 2),
		tasks(3, 4, 90), guards(2, 2), authority(2, 60), heartbeats(2, 3, 150),
	}},
	"deep": {StatesOnSQLite: 5000, Time: 4 * time.Hour, Configurations: []Configuration{
		queue(5, 3, 60), leases(4, 3, 60), barrier(5, 2), pair(4, 3), stream(5, 2),
		tasks(4, 5, 60), guards(2, 3), authority(2, 30), heartbeats(3, 2, 150),
	}},
	"spin": {Time: 5 * time.Minute, Configurations: []Configuration{queue(3, 4, 60)}},
}

// queue is the configuration that queue.pml restates.
func queue(open, workers int, tick protocol.Time) Configuration {
	return Configuration{Name: "queue", Bounds: space.Bounds{
		Kinds: []space.Kind{space.Status, space.Commit, space.Register, space.Claim, space.Recover, space.Poison},
		Open:  open, Workers: workers, Tick: tick, Agents: 1,
	}, Covers: []string{
		"single-flight", "no-redelivery", "pair-selection", "commit-barrier", "recovery-first", "priority-order",
		"no-idle-poll", "invalid-never-runs", "payload-identity", "consistent-rows", properties.Drains,
	}}
}

func leases(open, workers int, tick protocol.Time) Configuration {
	return Configuration{Name: "leases", Bounds: space.Bounds{
		Kinds: []space.Kind{space.Register}, Open: open, Workers: workers, Tick: tick, Agents: 1,
		Timeouts: true, Late: true, Forgeries: true, HandLeases: true,
	}, Covers: []string{
		"single-flight", "duplicates-fail-closed", "no-queue-resurrection", "result-fence", "execute-fence", "expiry-sweep",
		"lease-terms", "terminal-final", "unique-id", "at-most-one-effect", "refusal-changes-nothing", properties.Drains,
	}}
}

func barrier(open, workers int) Configuration {
	return Configuration{Name: "barrier", Bounds: space.Bounds{
		Kinds: []space.Kind{space.Commit, space.Status, space.Verify}[:min(open, 3)], Open: open, Workers: workers, Tick: 180, Late: true,
	}, Covers: []string{"commit-barrier", "barrier-execution", properties.Drains}}
}

func pair(open, workers int) Configuration {
	return Configuration{Name: "pair", Bounds: space.Bounds{
		Kinds: []space.Kind{space.Register, space.Claim, space.OtherClaim}[:min(open, 3)], Open: open, Workers: workers, Tick: 180,
		Agents: 1, Late: true,
	}, Covers: []string{"pair-selection", "pair-execution", properties.Drains}}
}

// stream has short ticks, so that in the shortest cycle jobs finish instead of expiring.
func stream(open, workers int) Configuration {
	return Configuration{Name: "stream", Streams: true, Bounds: space.Bounds{
		Kinds: []space.Kind{space.Commit, space.Status, space.Register, space.Claim}, Open: open, Workers: workers, Tick: 60, Agents: 1,
	}, Covers: []string{starvation.ID, properties.Drains}}
}

func tasks(agents, count int, tick protocol.Time) Configuration {
	return Configuration{Name: "tasks", Bounds: space.Bounds{Agents: agents, Tasks: space.Rivals[:count], Tick: tick}, Covers: []string{
		"generation-guard", "no-task-resurrection", "exact-recovery", "one-holder", "best-ready-task",
		"definitions-stand", "workstream-generations", "chain-integrity",
	}}
}

func guards(agents, count int) Configuration {
	return Configuration{Name: "guards", Bounds: space.Bounds{Agents: agents, Tasks: space.Rivals[:count], Tick: 180, Edits: true},
		Covers: []string{"generation-guard", "blocks-follow-guards", "acyclic-tasks", "sound-facts"}}
}

func authority(open int, tick protocol.Time) Configuration {
	return Configuration{Name: "authority", Bounds: space.Bounds{
		Kinds: []space.Kind{space.Register, space.Reconcile}, Open: open, Workers: 2, Tick: tick, Agents: 1,
		Authority: true, Late: open > 1, HandLeases: open > 1,
	}, Covers: []string{"deposed-writer", "orderly-handover", "honest-health", "honest-durability", "invalid-never-runs", properties.Drains}}
}

func heartbeats(agents, instances int, tick protocol.Time) Configuration {
	return Configuration{Name: "heartbeats", Bounds: space.Bounds{Agents: agents, Instances: instances, Tick: tick},
		Covers: []string{properties.HeartbeatNoAuthority, "ended-final", "heartbeat-terms", "capacity"}}
}

// describe states the bounds in words.
func (c *Configuration) describe() string {
	var parts, kinds []string
	say := func(applies bool, format string, args ...any) {
		if applies {
			parts = append(parts, fmt.Sprintf(format, args...))
		}
	}
	for _, kind := range c.Kinds {
		kinds = append(kinds, kind.Name)
	}
	say(c.Open > 0, "open jobs: %d (%s); workers: %d", c.Open, strings.Join(kinds, ", "), c.Workers)
	say(c.Open == 0, "agents: %d", c.Agents)
	say(len(c.Tasks) > 0, "tasks: %d", len(c.Tasks))
	say(c.Edits, "facts, edits and a delegation")
	say(c.Instances > 0, "instances: %d", c.Instances)
	say(c.Authority, "two writers and a replica")
	say(c.Timeouts, "timeouts")
	say(c.Late, "late results")
	say(c.Forgeries, "forged fences")
	say(c.HandLeases, "hand-made leases")
	say(true, "tick: %d s", c.Tick)
	return strings.Join(parts, "; ")
}
