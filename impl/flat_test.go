package impl_test

import (
	"slices"
	"testing"
	"time"

	lib "modernc.org/sqlite/lib"

	"bridgecheck/impl/sqlite"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// pagesRead counts the pages that do asks SQLite's cache for: a measure of work that no clock disturbs.
func pagesRead(t *testing.T, fill func(*fixture), do func(*fixture)) int {
	conn := memoryConn(t)
	f := onConn(t, conn)
	fill(f)
	tls, db := conn.Handle()
	counts := tls.Alloc(8)
	defer tls.Free(8)
	takeCount := func() int {
		must(t, conn.Check(lib.Xsqlite3_db_status(tls, db, lib.SQLITE_DBSTATUS_CACHE_HIT, counts, counts+4, 1)))
		return int(*sqlite.At[int32](counts))
	}
	takeCount()
	do(f)
	pages := takeCount()
	if pages == 0 {
		t.Fatal("no page was counted")
	}
	return pages
}

// wantFlat allows for deeper trees, but not for a scan of the added rows.
func wantFlat(t *testing.T, fill func(*fixture, int), do func(*fixture)) {
	small := pagesRead(t, func(f *fixture) { fill(f, 300) }, do)
	large := pagesRead(t, func(f *fixture) { fill(f, 9000) }, do)
	if large > small+small/2+4 {
		t.Errorf("read %d pages among 300 rows, but %d among 9000", small, large)
	}
}

func TestPollCostIsFlat(t *testing.T) {
	for _, shape := range shapes {
		t.Run(shape.name, func(t *testing.T) {
			wantFlat(t, func(f *fixture, n int) {
				shape.fill(f, n)
				f.sortBacklog()
			}, func(f *fixture) {
				f.enqueue("next", 0, "ensure-task")
				if polled := f.poll("w1"); polled.JobID != "next" {
					t.Errorf("leased %q", polled.JobID)
				}
				f.sql(`UPDATE brain_bridge_jobs SET state = 'FAILED' WHERE id = 'commit'`)
				f.poll("w2")
			})
		})
	}
}

func TestBrainCostIsFlat(t *testing.T) {
	wantFlat(t, (*fixture).fillBrain, func(f *fixture) {
		for _, read := range brainReads {
			read.do(f)
		}
	})
}

// The barrier passes more jobs than one transaction moves, while the best of all stays held.
func TestPollSeesPastABulkMove(t *testing.T) {
	f := inMemory(t)
	f.enqueue("commit1", 0, "commit")
	f.insertMany(5000, "a", "i", quoted("status"), "READY")
	f.enqueue("commit2", 0, "commit")
	f.enqueue("held", 1e9, "status")
	for _, want := range []string{"commit1", "a0005000", "a0004999"} {
		polled := f.poll("w")
		if polled.JobID != want {
			t.Fatalf("leased %q, not %q", polled.JobID, want)
		}
		f.finish(polled)
	}
}

func TestPairedClaimsComeBackWhenTheLastRegistrationEnds(t *testing.T) {
	f := inMemory(t)
	f.enqueue("r1", 2, "register-agent a")
	f.enqueue("r2", 1, "register-agent a")
	f.insertMany(5000, "c", "10 + i", quoted("claim --agent=a"), "READY")
	f.finish(f.poll("w"))
	if polled := f.poll("w"); polled.JobID != "r2" {
		t.Fatalf("leased %q, not r2", polled.JobID)
	}
	f.now = f.now.Add(protocol.QueueLeaseSeconds * time.Second)
	if polled := f.poll("w"); polled.JobID != "c0005000" {
		t.Fatalf("the poll that swept r2 leased %q, not the best claim", polled.JobID)
	}
}

// watched calls after with each write that has committed.
type watched struct {
	store.DB
	after func()
}

func (w watched) Write(do func(*store.Tx) error) error {
	defer w.after()
	return w.DB.Write(do)
}

func TestALongPollChangesWhatClientsSeeInOneTransaction(t *testing.T) {
	f := inMemory(t)
	f.enqueue("expires", 0, "commit")
	f.poll("other")
	f.now = f.now.Add(protocol.QueueLeaseSeconds * time.Second)
	f.insertMany(4097, "a", "i", quoted("status"), "READY")
	visible := func() string {
		return f.dump(`SELECT id, state FROM brain_bridge_jobs WHERE state <> 'READY' UNION ALL SELECT id, polled_at FROM bridge_workers`)
	}
	before := visible()
	var changed []bool
	poller := on(t, watched{f.db, func() { changed = append(changed, visible() != before) }})
	poller.now = f.now
	if polled := poller.poll("w"); polled.JobID != "a0004097" || !slices.Equal(changed, []bool{false, true}) {
		t.Errorf("leased %q, and whether each transaction showed a change is %v", polled.JobID, changed)
	}
}
