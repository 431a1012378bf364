package lockstep

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/sqlite"
)

// openGate lets everything through.
type openGate struct{}

func (openGate) Begin() error           { return nil }
func (openGate) Statement(string) error { return nil }
func (openGate) Commit() error          { return nil }
func (openGate) Committed() error       { return nil }
func (openGate) Now() time.Time         { return time.Unix(1, 0) }

// perform runs one line of a script. "?" makes it a query that is stopped after its first row, and "!" says that it must fail.
func perform(b *Bridge, conn *gated, line string) error {
	if control := map[string]func() error{"mark": b.Mark, "rewind": b.Rewind, "reset": b.Reset}[line]; control != nil {
		return control()
	}
	prepared, err := conn.Prepare(strings.TrimLeft(line, "!?"))
	if err != nil {
		return err
	}
	prepared.Start(nil)
	row, err := prepared.Next()
	for row != nil && !strings.Contains(line, "?") {
		row, err = prepared.Next()
	}
	return errors.Join(err, prepared.Stop())
}

// The implementation does few of these things today. Whichever it comes to do, the checks must see the rows that it commits.
func TestTheObservedRowsAreTheCommittedOnes(t *testing.T) {
	const (
		add       = "INSERT INTO brain_workstreams VALUES ('b', 2)"
		halfFails = " INTO brain_workstreams VALUES ('b', 2), ('a', 2)"
	)
	a, both := []protocol.Workstream{{ID: "a", Generation: 1}}, []protocol.Workstream{{ID: "a", Generation: 1}, {ID: "b", Generation: 2}}
	for name, c := range map[string]struct {
		script []string
		want   []protocol.Workstream
	}{
		"a commit":                 {[]string{"BEGIN", add, "COMMIT"}, both},
		"a rollback":               {[]string{"BEGIN", add, "ROLLBACK"}, a},
		"a savepoint rolled back":  {[]string{"BEGIN", "SAVEPOINT s", add, "rollback to s", "COMMIT"}, a},
		"the same, in one text":    {[]string{"SAVEPOINT s; " + add + "; ROLLBACK TO s"}, a},
		"the same, as a query":     {[]string{"BEGIN", "SAVEPOINT s", add, "?ROLLBACK TO s", "COMMIT"}, a},
		"a failed statement":       {[]string{"BEGIN", "!INSERT" + halfFails, "COMMIT"}, a},
		"one that keeps its start": {[]string{"BEGIN", "!INSERT OR FAIL" + halfFails, "COMMIT"}, both},
		"an ignored row":           {[]string{"INSERT OR IGNORE" + halfFails}, both},
		"a query that writes":      {[]string{"?" + add + " RETURNING id"}, both},
		"one that fails":           {[]string{"BEGIN", "!?INSERT" + halfFails + " RETURNING id", "COMMIT"}, a},
		"a key that changes":       {[]string{"UPDATE brain_workstreams SET id = 'b', generation = 2"}, both[1:]},
		"a row that is replaced":   {[]string{"REPLACE INTO brain_workstreams (rowid, id, generation) VALUES (1, 'b', 2)"}, both[1:]},
		"a table emptied":          {[]string{"DELETE FROM brain_workstreams"}, nil},
		"a rewind":                 {[]string{"mark", add, "rewind", add, "rewind"}, a},
		"a reset":                  {[]string{"mark", "reset", add}, both[1:]},
	} {
		t.Run(name, func(t *testing.T) {
			b, err := NewBridge()
			if err != nil {
				t.Fatal(err)
			}
			defer b.Close()
			conn := &gated{store: b.Store, gate: plainGate{openGate{}}}
			for _, line := range append([]string{"INSERT INTO brain_workstreams VALUES ('a', 1)"}, c.script...) {
				if err := perform(b, conn, line); (err != nil) != (line[0] == '!') {
					t.Fatalf("%s: %v", line, err)
				}
			}
			if diff := cmp.Diff(c.want, b.State().Workstreams, cmpopts.EquateEmpty()); diff != "" {
				t.Errorf("observed: %s", diff)
			}
			err = b.Reread()
			if diff := cmp.Diff(c.want, b.State().Workstreams, cmpopts.EquateEmpty()); diff != "" || err != nil {
				t.Errorf("read afresh: %v %s", err, diff)
			}
		})
	}
}

func TestAnInspectionSeesTheRunAndCannotEndIt(t *testing.T) {
	b, err := NewBridge()
	if err != nil {
		t.Fatal(err)
	}
	defer b.Close()
	if _, err := b.Connect(openGate{})(&protocol.Enqueue{ID: "j", Op: protocol.OpBrain}); err != nil {
		t.Fatal(err)
	}
	const endless = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n, brain_bridge_jobs"
	for _, sql := range []string{endless, "ROLLBACK", "UPDATE brain_bridge_jobs SET priority = 1"} {
		if _, err := b.Inspect(sqlite.Query{SQL: sql, Now: time.Unix(61, 0)}); err == nil {
			t.Errorf("%s ran", sql)
		}
	}
	rows, err := b.Inspect(sqlite.Query{SQL: "SELECT id, unixepoch() - unixepoch(created_at) AS age FROM brain_bridge_jobs", Now: time.Unix(61, 0)})
	if got := fmt.Sprint(rows, err, b.Reset()); got != "{[id age] [[j 60]]} <nil> <nil>" {
		t.Errorf("got %s", got)
	}
}
