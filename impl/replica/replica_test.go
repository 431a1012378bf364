package replica_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/impl/replica"
	"bridgecheck/impl/store"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// copied returns a closed database with jobs a and b, and its replica with only a.
func copied(t *testing.T) (db, path string) {
	db, path = filepath.Join(t.TempDir(), "test.db"), filepath.Join(t.TempDir(), "copy ?#%.db")
	file, err := store.Open(db)
	must(t, err)
	must(t, file.Close())
	live, err := replica.Open(db)
	must(t, err)
	must(t, errors.Join(live.Enqueue(protocol.Enqueue{ID: "a"}), live.Make(path, false), live.Enqueue(protocol.Enqueue{ID: "b"}), live.Close()))
	return db, path
}

func TestRestore(t *testing.T) {
	for name, harm := range map[string]func(db string) error{
		"sound":   nil,
		"gone":    os.Remove,
		"garbage": func(db string) error { return os.WriteFile(db, []byte(strings.Repeat("garbage", 999)), 0o600) },
	} {
		t.Run(name, func(t *testing.T) {
			db, path := copied(t)
			if harm != nil {
				must(t, harm(db))
			}
			report, err := replica.Restore(db, path)
			must(t, err)
			if counted := report.LostJobs != nil; report.FailedJobs != 1 || counted != (harm == nil) || counted && *report.LostJobs != 1 {
				t.Errorf("report %+v", report)
			}
			if _, err := os.Stat(report.Replaced); (err == nil) == (name == "gone") {
				t.Errorf("replaced file %q: %v", report.Replaced, err)
			}
			live, err := replica.Open(db)
			must(t, err)
			defer live.Close()
			a, _ := live.Job("a")
			if _, err := live.Job("b"); err == nil || model.ParseFailure(a.Error).Code != protocol.CodeRestored {
				t.Errorf("a: %s; b: %v", a.Error, err)
			}
		})
	}
}

func TestRestoreRefusesAForeignCopyAndAnOpenDatabase(t *testing.T) {
	db, path := copied(t)
	_, foreign := copied(t)
	if _, err := replica.Restore(db, foreign); err == nil || !strings.Contains(err.Error(), "another store") {
		t.Errorf("a foreign copy: %v", err)
	}
	other, err := store.Open(db) // As any SQLite client would, without the bridge's lock.
	must(t, err)
	defer other.Close()
	if _, err := replica.Restore(db, path); err == nil || !strings.Contains(err.Error(), "stop it first") {
		t.Errorf("an open database: %v", err)
	}
}

func TestACopyCountsOnceAndOnlyWhileItVerifies(t *testing.T) {
	db, path := copied(t)
	live, err := replica.Open(db)
	must(t, err)
	defer live.Close()
	count := func() int64 {
		health, err := live.Health()
		must(t, err)
		return health.Durability.Replicas
	}
	link := filepath.Join(t.TempDir(), "link")
	must(t, errors.Join(os.Symlink(path, link), live.Verify(link), live.Make(path, true)))
	if live.Verify(db) == nil || count() != 1 {
		t.Errorf("%d replicas, want one", count())
	}
	must(t, os.Remove(path))
	if live.Verify(path) == nil || count() != 0 {
		t.Errorf("%d replicas after the file went", count())
	}
}

func TestDamageOutsideTheChainIsRefused(t *testing.T) {
	db, path := copied(t)
	live, err := replica.Open(db)
	must(t, err)
	defer live.Close()
	must(t, live.Enqueue(protocol.Enqueue{ID: "c", Priority: 1, Op: protocol.OpBrain, Payload: `{"args":["claim","--agent","x"],"timeout":77}`}))
	polled, err := live.Poll(protocol.Poll{Worker: "w", Writer: protocol.ValNative})
	must(t, err)
	_, err = live.Execute(polled.Lease.Fence)
	must(t, errors.Join(err, live.Finish(protocol.Finish{Fence: polled.Lease.Fence, State: protocol.Complete, Result: `"the result"`})))
	file, err := store.Open(db)
	must(t, err)
	must(t, errors.Join(file.Write(func(tx *store.Tx) error {
		tx.Exec(`INSERT INTO brain_bridge_jobs (id, op, payload_json, created_at, updated_at)
			VALUES ('d', 'brain', CAST('a waiting blob' AS BLOB), datetime('now'), datetime('now'))`)
		return nil
	}), file.Close(), live.Make(path, true)))
	sound, err := os.ReadFile(path)
	must(t, err)
	for text, place := range map[string]string{
		`"timeout":77`:                    `its finished job "c"`,
		"a waiting blob":                  `its unfinished job "d"`,
		"the result":                      `its finished job "c"`,
		string(protocol.CodeUnknownAgent): `receipt of job "c"`,
		"a job is never deleted":          `definition of "bridge_jobs_delete"`,
		"tablebrain_events":               `definition of "brain_events"`, // SQLite itself takes "Table" for a table.
	} {
		rotten := []byte(text)
		rotten[0] ^= 'a' - 'A'
		must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(sound), text, string(rotten))), 0o600))
		if err := live.Verify(path); err == nil || !strings.Contains(err.Error(), place) {
			t.Errorf("with %s damaged: %v", text, err)
		}
	}
	for statement, place := range map[string]string{
		`UPDATE brain_control_plane_authority_v1 SET writer = 'host_bridge'`: "authority",
		`UPDATE brain_control_plane_authority_v1 SET epoch = 4`:              "authority",
		`DELETE FROM brain_control_plane_authority_v1`:                       "authority",
		`UPDATE bridge_counters SET attempts = 99`:                           "counters",
		`UPDATE bridge_counters SET transport_generation = 0`:                "counters",
		`DELETE FROM bridge_qualified WHERE command = 'claim'`:               "authority",
		`INSERT INTO bridge_qualified (command) VALUES ('checkpoint')`:       `qualified command "checkpoint"`,
		`DROP TRIGGER bridge_jobs_delete`:                                    `lacks the store's trigger "bridge_jobs_delete"`,
		`DELETE FROM bridge_receipts`:                                        `finished job "c"`,
	} {
		must(t, os.WriteFile(path, sound, 0o600))
		file, err := store.Open(path)
		must(t, err)
		must(t, errors.Join(file.Write(func(tx *store.Tx) error { tx.Exec(statement); return nil }), file.Close()))
		if err := live.Verify(path); err == nil || !strings.Contains(err.Error(), place) {
			t.Errorf("after %s: %v", statement, err)
		}
	}
	// A copy that is merely old still counts.
	must(t, os.WriteFile(path, sound, 0o600))
	must(t, errors.Join(live.SetWriter(protocol.SetWriter{Writer: protocol.HostBridge, AcceptLag: true}), live.RaiseTransport(),
		live.Qualify(protocol.Qualify{Command: protocol.CmdCheckpoint, Evidence: "e"}), live.Verify(path)))
}

func TestReplacingLosesNoHistory(t *testing.T) {
	db, early := copied(t)
	_, foreign := copied(t)
	late, middle := early+".late", early+".middle"
	live, err := replica.Open(db)
	must(t, err)
	must(t, errors.Join(live.Make(middle, false), live.Enqueue(protocol.Enqueue{ID: "c"}), live.Make(late, false), live.Make(early, true), live.Close()))
	_, err = replica.Restore(db, middle)
	must(t, err)
	live, err = replica.Open(db)
	must(t, err)
	defer live.Close()
	if health, err := live.Health(); err != nil || health.Durability.Replicas != 1 {
		t.Errorf("%d replicas count after a restore, want only the one restored: %v", health.Durability.Replicas, err)
	}
	for path, reason := range map[string]string{foreign: "another store", late: "the database lacks"} {
		if err := live.Make(path, true); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("replacing %s: %v", path, err)
		}
	}
	// The database now has as many jobs as the late copy, but not the same ones.
	must(t, live.Enqueue(protocol.Enqueue{ID: "not c"}))
	if err := live.Make(late, true); err == nil || !strings.Contains(err.Error(), `job "c"`) {
		t.Errorf("replacing a copy with other jobs: %v", err)
	}
	must(t, live.Make(middle, true))
}

func TestOtherFilesAreNeverReplaced(t *testing.T) {
	db, path := copied(t)
	sound, err := os.ReadFile(path)
	must(t, err)
	for _, c := range []struct {
		reason, content, script string
		restorable              bool // A restore takes such a file for a damaged database, and keeps it under another name.
	}{
		{reason: "not a bridge's", script: `CREATE TABLE recipes (name)`},
		{reason: "not a bridge's", script: `PRAGMA journal_mode = WAL; CREATE TABLE recipes (name)`},
		{reason: "use a newer bridge", content: string(sound), script: `PRAGMA user_version = 999`},
		{reason: "not a database", content: strings.Repeat("notes\n", 100), restorable: true},
		{reason: "malformed", content: string(sound[:len(sound)/2]), restorable: true},
		{reason: "it is empty", restorable: true},
	} {
		other := filepath.Join(t.TempDir(), "other.db")
		must(t, os.WriteFile(other, []byte(c.content), 0o600))
		if c.script != "" {
			conn, err := sql.Open("sqlite", other)
			must(t, err)
			_, err = conn.Exec(c.script)
			must(t, errors.Join(err, conn.Close()))
		}
		before, err := os.ReadFile(other)
		must(t, err)
		live, err := replica.Open(db)
		must(t, err)
		attempts := []error{live.Make(other, true), live.Make(other, true)}
		must(t, live.Close())
		if !c.restorable {
			_, err := replica.Restore(other, path)
			attempts = append(attempts, err)
		}
		for i, err := range attempts {
			if !errors.As(err, new(*protocol.Refusal)) || !strings.Contains(err.Error(), c.reason) {
				t.Errorf("attempt %d: got %v, want a refusal with %q", i, err, c.reason)
			}
		}
		if after, _ := os.ReadFile(other); !bytes.Equal(before, after) {
			t.Errorf("%s: the file was changed", c.reason)
		}
	}
}
