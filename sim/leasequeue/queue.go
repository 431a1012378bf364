// Package leasequeue is the workload for any job queue with leases that runs on database/sql and SQLite.
// It starts processes, enqueues jobs, decides when each handler returns, and has package jobhistory judge what happens.
package leasequeue

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"bridgecheck/properties/jobhistory"
	"bridgecheck/reports"
	"bridgecheck/sim/engine"
)

// Queue is the code under test, as its adapter presents it.
type Queue struct {
	Terms
	// Rows is a query for each job's key and state.
	Rows  string
	Setup func(db *sql.DB) error
	// Start runs one process until ctx ends. It calls work for each job that it gets, and returns its way to add a job.
	Start func(ctx context.Context, db *sql.DB, work func(key string) error) (enqueue func(key string) error, err error)
}

// Terms are what a queue says about itself. All but Lease may be left out.
type Terms struct {
	Lease                  time.Duration
	LeaseLastsWhileRunning bool
	Waives                 map[string]string // By invariant, the reason why the queue does not promise it.
	MaxProcesses           int               // How many may run at once.
	DrainWithin            time.Duration     // How long the jobs may take to end, once the faults have stopped.
}

// The bounds of Terms.Lease. Steps move the clock by whole seconds, and a run lasts several leases.
const shortestLease, longestLease = 5 * time.Second, 24 * time.Hour

// Validate says what is wrong with the terms.
func (t Terms) Validate() error {
	for _, id := range slices.Sorted(maps.Keys(t.Waives)) {
		if !has(Properties, id) {
			return fmt.Errorf("Waives names %q, which is no invariant of a Go queue", id) //nolint:staticcheck // It is a name in the adapter.
		} else if t.Waives[id] == "" {
			return fmt.Errorf("Waives needs a reason for %s", id) //nolint:staticcheck // As above.
		}
	}
	switch {
	case t.Lease < shortestLease || t.Lease > longestLease:
		return fmt.Errorf("the Lease is %v, and must be a time.Duration from %v to %v", t.Lease, shortestLease, longestLease)
	case !slices.ContainsFunc(jobhistory.Invariants, func(i jobhistory.Invariant) bool { return t.Waives[string(i.ID)] == "" }):
		return errors.New("every invariant is waived, so nothing would be checked")
	case t.MaxProcesses < 0 || t.DrainWithin < 0:
		return errors.New("MaxProcesses and DrainWithin cannot be negative")
	}
	return nil
}

// Properties are the workload's invariants, as a record lists them.
var Properties = func() (all []reports.Property) {
	for _, i := range jobhistory.Invariants {
		all = append(all, reports.Property{ID: string(i.ID), Promise: i.Promise, Premise: i.Premise})
	}
	return append(all, reports.Property{ID: engine.NoCrash, Promise: "No process panics, exits or hangs.", Premise: "A run is played."})
}()

func has(properties []reports.Property, id string) bool {
	return slices.ContainsFunc(properties, func(p reports.Property) bool { return p.ID == id })
}

func (t Terms) drainWithin() time.Duration {
	return cmp.Or(t.DrainWithin, max(20*t.Lease, 10*time.Minute))
}
