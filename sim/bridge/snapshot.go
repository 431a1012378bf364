package bridge

import (
	"bytes"
	"encoding/gob"

	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// Snapshot is where a run has ended, for a search that makes up its steps in another process.
type Snapshot struct {
	State   protocol.State
	Now     protocol.Time
	Granted []string // The jobs for which a poll gave a lease.
}

// Snapshot encodes the end of the latest run.
func (s *Simulation) Snapshot() ([]byte, error) {
	snapshot := Snapshot{State: *s.State(), Now: s.Time()}
	for _, job := range snapshot.State.Jobs {
		if s.WasLeased(job.ID) {
			snapshot.Granted = append(snapshot.Granted, job.ID)
		}
	}
	var data bytes.Buffer
	err := gob.NewEncoder(&data).Encode(&snapshot)
	return data.Bytes(), err
}

// ReadSnapshot decodes a snapshot.
func ReadSnapshot(data []byte) (*Snapshot, error) {
	var snapshot Snapshot
	return &snapshot, gob.NewDecoder(bytes.NewReader(data)).Decode(&snapshot)
}

// Supports reports whether a subject with these abilities can carry out the action.
func Supports(has protocol.Abilities, a scenarios.Action) bool { return has.Has(operationOf(a).needs) }
