package protocol

import "slices"

// Control is the part of the state that is not rows.
type Control struct {
	Authority
	Qualified Commands `json:"qualified"`
	Transport int64    `json:"transport_generation"`
	Attempts  int64    `json:"attempts"` // The attempt of the latest lease (L3).
}

// State is all that a bridge stores. The model steps one, and the simulator
// reads one out of the implementation's database, so the same invariants
// judge both. Rows are flat values: copying the slices copies the state.
type State struct {
	Control
	Jobs        []Job     // By rowid, which counts from 1.
	Tasks       []Task    // In order of creation.
	Events      []Event   // By generation.
	Receipts    []Receipt // By job ID. Read from a database, they hold only JobID and Code.
	Agents      []Agent   // By key, like all below.
	Facts       []Fact
	Workstreams []Workstream
	Workers     []Worker
	Replicas    []Replica
	Heartbeats  []Heartbeat
}

// NewState returns the state of a new store.
func NewState() State {
	return State{Control: Control{
		Authority: Authority{Epoch: FirstEpoch, Writer: ValNative},
		Qualified: FirstQualified,
		Transport: FirstTransport,
	}}
}

// CopyFrom makes s an independent copy of from, reusing the memory of s.
func (s *State) CopyFrom(from *State) {
	s.Control = from.Control
	s.Jobs = append(s.Jobs[:0], from.Jobs...)
	s.Tasks = append(s.Tasks[:0], from.Tasks...)
	s.Events = append(s.Events[:0], from.Events...)
	s.Receipts = append(s.Receipts[:0], from.Receipts...)
	s.Agents = append(s.Agents[:0], from.Agents...)
	s.Facts = append(s.Facts[:0], from.Facts...)
	s.Workstreams = append(s.Workstreams[:0], from.Workstreams...)
	s.Workers = append(s.Workers[:0], from.Workers...)
	s.Replicas = append(s.Replicas[:0], from.Replicas...)
	s.Heartbeats = append(s.Heartbeats[:0], from.Heartbeats...)
}

// Keyed is a pointer to a row that has a text key.
type Keyed[T any] interface {
	*T
	Key() string
}

func (r *Job) Key() string        { return r.ID }
func (r *Task) Key() string       { return r.ID }
func (r *Receipt) Key() string    { return r.JobID }
func (r *Agent) Key() string      { return r.ID }
func (r *Fact) Key() string       { return r.ID }
func (r *Workstream) Key() string { return r.ID }
func (r *Worker) Key() string     { return r.ID }
func (r *Replica) Key() string    { return r.Name }
func (r *Heartbeat) Key() string  { return r.Instance }

// Find returns the row with the key, or nil.
func Find[T any, P Keyed[T]](rows []T, key string) P {
	for i := range rows {
		if row := P(&rows[i]); row.Key() == key {
			return row
		}
	}
	return nil
}

// Put adds a row to rows that are sorted by key, or replaces the one with its key.
func Put[T any, P Keyed[T]](rows []T, row T) []T {
	// The key is read through the slice, so that row need not escape to the heap.
	rows = append(rows, row)
	last := len(rows) - 1
	key := P(&rows[last]).Key()
	for i := range last {
		if other := P(&rows[i]).Key(); other == key {
			rows[i] = row
			return rows[:last]
		} else if other > key {
			return slices.Insert(rows[:last], i, row)
		}
	}
	return rows
}
