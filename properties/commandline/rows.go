package commandline

import (
	"fmt"
	"maps"
	"slices"

	"bridgecheck/model/protocol"
)

// Row is a row by column. Each value is an int64, a float64, a string or nil.
type Row map[string]any

// Tables holds the rows of a database, by table and in the order of their rowids.
type Tables map[string][]Row

// Jobs is the table of the queue.
const Jobs = "brain_bridge_jobs"

// FixedInOpenJob lists the columns that never change, even while a job is READY or LEASED (Q4).
var FixedInOpenJob = []string{"seq", "id", "op", "payload_json", "created_at"}

// Open reports whether the row is that of a job that has not ended.
func (r Row) Open() bool {
	_, isJob := r["payload_json"]
	return isJob && (r["state"] == string(protocol.Ready) || r["state"] == string(protocol.Leased))
}

// lasting names the key of each table whose rows stay for ever.
var lasting = map[string]string{
	"bridge_identity": "id", "brain_events": "generation", Jobs: "id", "bridge_receipts": "job_id", "bridge_qualified": "command",
}

// Precedes returns nil if the tables can be an earlier state of the later ones, and else says what those lack.
func (t Tables) Precedes(later Tables) error {
	for _, table := range slices.Sorted(maps.Keys(lasting)) {
		key, found := lasting[table], map[any]Row{}
		for _, row := range later[table] {
			found[row[key]] = row
		}
		for _, row := range t[table] {
			for column, value := range row {
				if found[row[key]][column] != value && (!row.Open() || slices.Contains(FixedInOpenJob, column)) {
					return fmt.Errorf("the row %.80q of %s is missing or changed", fmt.Sprint(row[key]), table)
				}
			}
		}
	}
	for _, table := range []string{"bridge_counters", "brain_control_plane_authority_v1"} {
		for _, row := range t[table] {
			for column, value := range row {
				if then, counts := value.(int64); counts && !slices.ContainsFunc(later[table], func(r Row) bool { now, _ := r[column].(int64); return now >= then }) {
					return fmt.Errorf("%s.%s has gone back", table, column)
				}
			}
		}
	}
	return nil
}

// Survival is the rows that were stored, and those of a file that must have them.
type Survival struct {
	In            string
	Stored, Found Tables
}

// Judge implements [Observation].
func (s Survival) Judge() (string, error) {
	if err := s.Stored.Precedes(s.Found); err != nil {
		return RowsSurvive, fmt.Errorf("in %s, %w", s.In, err)
	}
	return RowsSurvive, nil
}

// Syncing is how the store's connection commits. No run can cut the power, so the settings stand in for that.
type Syncing struct {
	Journal               string
	Synchronous, FullSync int64
}

// Judge implements [Observation].
func (s Syncing) Judge() (string, error) {
	const full = 2
	if s.Journal != "wal" || s.Synchronous < full || s.FullSync == 0 {
		return RowsSurvive, fmt.Errorf("a power cut can lose a commit: the store has journal_mode=%s, synchronous=%d and fullfsync=%d", s.Journal, s.Synchronous, s.FullSync)
	}
	return RowsSurvive, nil
}

// Refusal is the rows around something that must change none.
type Refusal struct{ Before, After Tables }

// Judge implements [Observation].
func (r Refusal) Judge() (string, error) {
	for _, table := range slices.Sorted(maps.Keys(r.Before)) {
		// An idle executor polls whenever it likes.
		if table != "bridge_workers" && !slices.EqualFunc(r.Before[table], r.After[table], maps.Equal) {
			return RefusalIsInert, fmt.Errorf("it should have no effect, but it changes %s", table)
		}
	}
	return RefusalIsInert, nil
}

// Operation is the state after an operator's command, and the model's.
type Operation struct{ Got, Want *protocol.State }

// Judge implements [Observation]. An executor may have run READY jobs since, so it leaves those and the attempts aside.
func (o Operation) Judge() (string, error) {
	got, want := o.Got.Control, o.Want.Control
	if got.Attempts = want.Attempts; got != want {
		return OperatorEffect, fmt.Errorf("the store has %+v, and the model %+v", got, want)
	}
	if !slices.Equal(o.Got.Replicas, o.Want.Replicas) {
		return OperatorEffect, fmt.Errorf("the store counts the replicas %v, and the model %v", o.Got.Replicas, o.Want.Replicas)
	}
	if len(o.Got.Jobs) != len(o.Want.Jobs) {
		return OperatorEffect, fmt.Errorf("the store has %d jobs, and the model %d", len(o.Got.Jobs), len(o.Want.Jobs))
	}
	for i, want := range o.Want.Jobs {
		if got := o.Got.Jobs[i]; want.State != protocol.Ready && (got.State != want.State || got.Code != want.Code) {
			return OperatorEffect, fmt.Errorf("job %.80q is %s %s, and in the model %s %s", got.ID, got.State, got.Code, want.State, want.Code)
		}
	}
	return OperatorEffect, nil
}
