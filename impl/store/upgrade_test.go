package store_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/impl/replica"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// later changes each kind of thing that verifying compares: the columns and values of jobs and receipts, and definitions.
const later = `
ALTER TABLE brain_bridge_jobs ADD COLUMN origin TEXT NOT NULL DEFAULT 'unknown';
ALTER TABLE bridge_receipts ADD COLUMN size INTEGER;
UPDATE bridge_receipts SET size = length(result);
DROP INDEX bridge_workers_by_poll;
CREATE INDEX bridge_workers_by_poll ON bridge_workers (writer, polled_at DESC, id, instance);
CREATE TABLE bridge_notes (note TEXT);`

func check(t *testing.T, errs ...error) {
	t.Helper()
	if err := errors.Join(errs...); err != nil {
		t.Fatal(err)
	}
}

// released writes the replica that the first release made, and a database in the same state. The store has one task done,
// one leased and one job READY. Never make the file again with a later version.
func released(t *testing.T) (db, path string, content []byte) {
	content, err := os.ReadFile("testdata/replica-schema-1.db")
	db, path = filepath.Join(t.TempDir(), "bridge.db"), filepath.Join(t.TempDir(), "replica.db")
	check(t, err, os.WriteFile(db, content, 0o600), os.WriteFile(path, content, 0o400))
	return db, path, content
}

func TestAReleasedReplicaOutlivesMigrations(t *testing.T) {
	for name, scripts := range map[string][]string{
		"today":         nil,
		"one migration": {later},
		"two":           {later, `DROP TABLE bridge_notes`},
	} {
		t.Run(name, func(t *testing.T) {
			for _, script := range scripts {
				store.AddMigration(t, script)
			}
			db, path, content := released(t)
			live, err := replica.Open(db)
			check(t, err)
			check(t, live.Enqueue(protocol.Enqueue{ID: "lost"}), live.Verify(path), live.Close())

			report, err := replica.Restore(db, path)
			check(t, err)
			if report.Generation != 6 || report.FailedJobs != 1 || report.LostJobs == nil || *report.LostJobs != 1 {
				t.Errorf("the restore reported %+v", report)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(after, content) {
				t.Error("the replica was changed")
			}

			live, err = replica.Open(db)
			check(t, err)
			health, err := live.Health()
			if health.Durability.State != protocol.Current || health.Durability.Canonical != 6 {
				t.Errorf("after the restore, durability is %+v", health.Durability)
			}
			check(t, err, live.Make(path, true), live.Verify(path), live.Close())
			if left, _ := filepath.Glob(db + ".new-*"); len(left) > 0 {
				t.Errorf("temporary files are left: %v", left)
			}
		})
	}
}

func TestMigratingAReplicaHidesNoDamage(t *testing.T) {
	store.AddMigration(t, later)
	db, path, content := released(t)
	live, err := replica.Open(db)
	check(t, err)
	defer live.Close()
	for reason, damaged := range map[string][]byte{
		"finished job": bytes.ReplaceAll(content, []byte(`"timeout":`), []byte(`"Timeout":`)),
		"index":        bytes.Replace(content, []byte("verify-claim-graph"), []byte("verify-claim-grapH"), 1),
	} {
		check(t, os.Remove(path), os.WriteFile(path, damaged, 0o400))
		if err := live.Verify(path); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, want a refusal that names the %s", err, reason)
		}
	}
}
