// Package reports holds the run record, and renders it for people and for CI.
// It knows no protocol: a workload's rules, tables and leases all come from the record.
package reports

// Format is the version of run.json.
const Format = 2

// Verdict is the result of a run.
type Verdict string

// The verdicts.
const (
	Pass         Verdict = "pass"
	Violation    Verdict = "violation"
	Inconclusive Verdict = "inconclusive"
)

// Run is run.json: everything that the other renderings show.
type Run struct {
	Format  int     `json:"format"`
	Command string  `json:"command"` // check, replay, explore, audit or mutants.
	Subject string  `json:"subject"` // What was checked: "impl", a target, a preset or a file.
	Build   string  `json:"build"`   // Identifies the program that ran. Shards must agree on it.
	Verdict Verdict `json:"verdict"`
	// Revision is a hash of the subject's code, if that is not part of the build. Shards must agree on it.
	Revision string `json:"revision,omitempty"`
	// Folder is the name of the working directory, at which the paths in replay commands start. The rest of its path is private.
	Folder string `json:"folder,omitempty"`
	// Scope says in a few words how much of the subject was checked, if not all of it. The verdict's line repeats it.
	Scope string   `json:"scope,omitempty"`
	Only  []string `json:"only,omitempty"` // The invariants that were asked for, if not all.
	// Why the run could not finish its job: an interrupt, a budget, a lost shard, a fault of the harness.
	Problems   []string `json:"problems,omitempty"`
	NotChecked []string `json:"not_checked,omitempty"` // What was left out on purpose.

	Plan  *Plan `json:"plan,omitempty"`
	Seeds int64 `json:"seeds"`
	// FurtherSeeds counts those of each suite that was checked after the first. The plan does not cover them.
	FurtherSeeds []Count `json:"further_seeds,omitempty"`
	Steps        int64   `json:"steps"` // Operations checked.
	StepsBy      Sources `json:"steps_by,omitzero"`
	WallSeconds  float64 `json:"wall_seconds"`
	Digest       Digest  `json:"digest"`

	Rules       []Rule      `json:"rules,omitempty"` // All of the workload's, checked or not.
	Properties  []Property  `json:"properties"`
	Failures    []Failure   `json:"failures"`
	Scenarios   []Scenario  `json:"scenarios,omitempty"`
	Faults      []Count     `json:"faults,omitempty"` // These three include the unreached, at zero.
	Outcomes    []Count     `json:"outcomes,omitempty"`
	Codes       []Count     `json:"codes,omitempty"`
	StateSample StateSample `json:"state_sample,omitempty"` // Of the seeds of the plan.
	Traces      []Trace     `json:"traces,omitempty"`       // Replays that passed, to be drawn like failures.

	*Exploration
	Bugs     []Bug     `json:"bugs,omitempty"`
	Findings []Finding `json:"findings,omitempty"`
}

// Plan is the seeds that a check set out to run, over all its shards. Shard
// I of N takes every Nth seed, from First+I-1 on.
type Plan struct {
	First  uint64 `json:"first_seed"`
	Seeds  int64  `json:"seeds"` // Zero when the run is bounded by time.
	Shard  int    `json:"shard"`
	Shards int    `json:"shards"`
}

// Rule is the heading of a rule in a workload's specification.
type Rule struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Origin string `json:"origin"` // Who decided it, such as "given" or "our choice".
}

// RuleIDs converts a workload's own names for its rules.
func RuleIDs[ID ~string](rules []ID) (ids []string) {
	for _, rule := range rules {
		ids = append(ids, string(rule))
	}
	return ids
}

// Property is an invariant, and how it fared.
type Property struct {
	ID          string   `json:"id"`
	Rules       []string `json:"rules"`
	Promise     string   `json:"promise"`
	Premise     string   `json:"premise"`
	Exercised   int64    `json:"exercised"` // The times that its premise held.
	ExercisedBy Sources  `json:"exercised_by,omitzero"`
	Violations  int64    `json:"violations"`
}

// Sources splits a count by where its steps came from. It is zero in a record that does not tell them apart.
type Sources struct {
	Search    int64 `json:"search"` // The runs that seeds generated.
	Scenarios int64 `json:"scenarios"`
	Laws      int64 `json:"laws"`
}

// Count is how often something happened.
type Count struct {
	Name  string `json:"name"`
	Count int64  `json:"count"`
}

// Scenario is a written scenario that ran.
type Scenario struct {
	Name   string   `json:"name"`
	Rules  []string `json:"rules"`
	Passed bool     `json:"passed"`
}

// Failure is one violation.
type Failure struct {
	Property   string `json:"property"`
	Seed       uint64 `json:"seed"`
	Steps      int    `json:"steps"`
	File       string `json:"file"`
	Message    string `json:"message"`               // What was seen.
	FoundIn    string `json:"found_in,omitempty"`    // What broke it, if that is not the subject: the model, for example.
	ShrunkFrom int    `json:"shrunk_from,omitempty"` // The steps before shrinking.
	Replay     string `json:"replay,omitempty"`      // The command that shows it again.
	Trace      *Trace `json:"trace,omitempty"`
}

// Exploration is what explore adds.
type Exploration struct {
	States              int64           `json:"states"`
	Transitions         int64           `json:"transitions"`
	TransitionsOnSQLite int64           `json:"transitions_on_sqlite"`
	Complete            bool            `json:"complete"`
	Without             string          `json:"without,omitempty"` // The rules that were turned off in the model.
	Configurations      []Configuration `json:"configurations"`

	// Preemptions is set in the search of a program's own code, which counts pairs of operations and their interleavings, and no transitions.
	Preemptions   int   `json:"preemptions,omitempty"`
	Pairs         int64 `json:"pairs,omitempty"`
	Interleavings int64 `json:"interleavings,omitempty"`
}

// Configuration is one bounded search.
type Configuration struct {
	Name                string   `json:"name"`
	Bounds              string   `json:"bounds"`
	Rules               []string `json:"rules"`               // The rules of the invariants that it exercised.
	Exercised           []Count  `json:"exercised,omitempty"` // By invariant. The unexercised are left out.
	Violated            []string `json:"violated,omitempty"`  // The invariants that it broke.
	States              int64    `json:"states"`
	Transitions         int64    `json:"transitions"`
	TransitionsOnSQLite int64    `json:"transitions_on_sqlite"`
	Pairs               int64    `json:"pairs,omitempty"` // Those whose interleavings all passed.
	Interleavings       int64    `json:"interleavings,omitempty"`
	Complete            bool     `json:"complete"`
	Moves               int      `json:"moves,omitempty"` // If the longer runs were left out on purpose, the length up to which all were tried.
}

// Bug is a planted bug, and what became of it.
type Bug struct {
	Name       string   `json:"bug"`
	Rule       string   `json:"rule"`
	CaughtBy   string   `json:"caught_by"`       // Empty if it survived.
	Alone      []string `json:"alone,omitempty"` // The invariants that catch it with the model comparison off.
	Seconds    float64  `json:"seconds"`
	CPUSeconds float64  `json:"cpu_seconds,omitempty"` // Of all the check's processes together.
	Steps      int      `json:"steps"`                 // After shrinking.
	Troubled   bool     `json:"troubled,omitempty"`    // Whether those steps have a pause or a fault.
}

// Finding is something that an audit explains, short of a violation.
type Finding struct {
	Topic string   `json:"topic"`
	Text  string   `json:"text"`
	Items []string `json:"items,omitempty"`
	Alert string   `json:"alert,omitempty"` // If someone must act on it, the trouble in a few words.
}
