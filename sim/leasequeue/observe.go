package leasequeue

import (
	"errors"
	"fmt"
	"slices"
	"time"

	modernc "modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/properties/jobhistory"
	"bridgecheck/scenarios"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/sqldriver"
	"bridgecheck/sim/sqlite"
)

// This file feeds the history with what the database shows.

func (s *Simulation) observeStatement(p *goroutines.Process, st *sqldriver.Statement) {
	if s.run.Over() {
		return
	}
	code := 0
	if failure, is := errors.AsType[*modernc.Error](st.Err); is {
		code = failure.Code()
	}
	s.events[statement]++
	switch code {
	case sqlite3.SQLITE_BUSY:
		s.events[busy]++
	case sqlite3.SQLITE_BUSY_SNAPSHOT:
		s.events[staleSnapshot]++
	}
	// Arguments are left out. A generator of IDs may keep state from run to run, which matters only if it changes what happens.
	s.run.Hash(p.Name, "", uint64(st.Hash), uint64(st.Returned), uint64(st.Changed), uint64(code))
	changed := st.Committed && s.readStates()
	s.show(p, st, changed)
	if st.Committed {
		s.judge(jobhistory.Change{Process: p.Name, Since: p.HeldUpSince(), WroteJobs: st.Watched})
		s.failOwn(s.own.AfterCommit(time.Now()))
	}
}

// observeTime looks at the rows again, since their states may depend on the clock.
func (s *Simulation) observeTime() {
	if s.run.Over() {
		return
	}
	if s.readStates() {
		s.note(scenarios.Clock, "time has passed", s.describeChanges())
	}
	s.judge(jobhistory.Change{})
}

func (s *Simulation) judge(change jobhistory.Change) {
	change.States, change.Now = s.states, time.Now()
	s.history.Observe(change)
	s.run.Visit(s.abstractState())
	s.run.Redraw()
}

// abstractState has a bit for each kind of job that there is. A kind is a state, with how many handlers have had the job and still run.
func (s *Simulation) abstractState() (kinds uint64) {
	for _, job := range s.history.Jobs {
		running := 0
		for _, attempt := range job.Attempts {
			if attempt.Running {
				running++
			}
		}
		kinds |= 1 << ((slices.Index(states, job.State)+1)*12 + min(len(job.Attempts), 3)*3 + min(running, 2))
	}
	return kinds
}

var states = []jobhistory.State{jobhistory.Ready, jobhistory.Held, jobhistory.Done, jobhistory.Dead}

// readStates runs the adapter's query, and reports whether a job's state differs from what the history has.
func (s *Simulation) readStates() (changed bool) {
	clear(s.states)
	rows, err := s.database.Inspect(sqlite.Query{SQL: s.queue.Rows, Now: time.Now()})
	if err == nil && len(rows.Columns) != 2 {
		err = fmt.Errorf("it has %d columns, and needs a key and a state", len(rows.Columns))
	}
	for i := 0; i < len(rows.Values) && err == nil; i++ {
		err = s.addState(text(rows.Values[i][0]), jobhistory.State(text(rows.Values[i][1])))
	}
	if err != nil {
		s.problem("the adapter's Rows query cannot be used: %v", err)
		s.run.Abandon()
		return false
	}
	for _, job := range s.history.Jobs {
		if state := job.Next(s.states); state != job.State {
			s.run.Hash(job.Key, string(state))
			changed = true
		}
	}
	return changed
}

func (s *Simulation) addState(key string, state jobhistory.State) error {
	switch {
	case s.history.Job(key) == nil:
		return fmt.Errorf("it gives the key %.40q, which was never given to enqueue", key)
	case !slices.Contains(states, state):
		return fmt.Errorf("it gives the state %.40q, which is none of %v", state, states)
	case s.states[key] != "":
		return fmt.Errorf("it gives two rows for the key %q", key)
	}
	s.states[key] = state
	return nil
}

func text(value any) string {
	switch value := value.(type) {
	case string:
		return value
	case []byte:
		return string(value)
	case nil:
		return "NULL"
	}
	return fmt.Sprint(value)
}
