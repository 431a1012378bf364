package impl_test

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"bridgecheck/impl/store"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

const (
	jobColumns  = ` INTO brain_bridge_jobs (id, priority, op, payload_json, state, created_at, updated_at) VALUES `
	beatColumns = ` INTO agent_fabric_execution_heartbeats (instance_id, brain_agent_id, state, started_at, heartbeat_at, expires_at) VALUES `
	beatAtRowid = ` INTO agent_fabric_execution_heartbeats (rowid, instance_id, brain_agent_id, state, started_at, heartbeat_at, expires_at) VALUES `
	setJob      = `UPDATE brain_bridge_jobs SET `
	setBeat     = `UPDATE agent_fabric_execution_heartbeats SET `
)

// guarded lists statements, each with the rule that must refuse it. NOW stands for a good time.
var guarded = [][2]string{
	{"Q2", `INSERT` + jobColumns + `('ready', 0, '', '', 'READY', NOW, NOW)`},
	{"Q2", `INSERT OR REPLACE` + jobColumns + `('done', 0, '', '', 'READY', NOW, NOW)`},
	{"Q2", `INSERT OR IGNORE` + jobColumns + `('ready', 0, '', '', 'READY', NOW, NOW)`},
	{"Q2", `INSERT` + jobColumns + `('ready', 0, '', '', 'READY', NOW, NOW) ON CONFLICT DO UPDATE SET priority = 1`},
	{"Q2", `INSERT OR FAIL` + jobColumns + `('new', 0, '', '', 'READY', NOW, NOW), ('new', 0, '', '', 'READY', NOW, NOW)`},
	{"Q2", `INSERT` + jobColumns + `('', 0, '', '', 'READY', NOW, NOW)`},
	{"Q2", `INSERT` + jobColumns + `(NULL, 0, '', '', 'READY', NOW, NOW)`},
	{"Q2", `INSERT` + jobColumns + `(x'61', 0, '', '', 'READY', NOW, NOW)`},
	{"Q2", `INSERT` + jobColumns + `('new', 'high', '', '', 'READY', NOW, NOW)`},
	{"Q2", `INSERT` + jobColumns + `('new', NULL, '', '', 'READY', NOW, NOW)`},
	{"Q3", `INSERT` + jobColumns + `('new', 0, '', '', 'ready', NOW, NOW)`},
	{"Q3", `INSERT` + jobColumns + `('new', 0, '', '', NULL, NOW, NOW)`},
	{"T1", `INSERT` + jobColumns + `('new', 0, '', '', 'READY', 'now', NOW)`},
	{"T1", `INSERT` + jobColumns + `('new', 0, '', '', 'READY', NULL, NULL)`},
	{"T1", `INSERT` + jobColumns + `('new', 0, '', '', 'READY', NOW, '2027-02-30 00:00:00')`},
	{"T1", `INSERT` + jobColumns + `('new', 0, '', '', 'READY', NOW, '2027-01-02T24:00:00Z')`},
	{"T1", `INSERT INTO brain_bridge_jobs (id, created_at, updated_at, lease_expires_at) VALUES ('new', NOW, NOW, '12:30')`},
	{"Q1", `INSERT INTO brain_bridge_jobs (id, created_at, updated_at, lease_attempt) VALUES ('new', NOW, NOW, 1)`},
	{"Q4", `INSERT OR REPLACE INTO brain_bridge_jobs (rowid, id, created_at, updated_at) VALUES (1, 'new', NOW, NOW)`},
	{"CHECK", `INSERT INTO brain_bridge_jobs (rowid, id, created_at, updated_at) VALUES (-1, 'new', NOW, NOW)`},
	{"CHECK", `INSERT INTO brain_bridge_jobs (rowid, id, created_at, updated_at) VALUES (0, 'new', NOW, NOW)`},
	{"Q1", `INSERT INTO brain_bridge_jobs (id, created_at, updated_at, lease_instance) VALUES ('new', NOW, NOW, 'i')`},
	{"T1", `INSERT` + jobColumns + `('new', 0, '', '', 'READY', NOW, CAST(NOW AS BLOB))`},
	{"Q1", setJob + `lease_instance = 'i' WHERE id = 'leased'`},
	{"Q1", setJob + `lease_attempt = 7 WHERE id = 'ready'`},
	{"Q2", `DELETE FROM brain_bridge_jobs`},
	{"Q3", setJob + `result_json = '1' WHERE id = 'done'`},
	{"Q3", setJob + `state = 'READY' WHERE id = 'leased'`},
	{"Q3", setJob + `state = 'COMPLETE' WHERE id = 'ready'`},
	{"Q3", setJob + `state = NULL WHERE id = 'ready'`},
	{"Q4", setJob + `payload_json = CAST(payload_json AS BLOB) WHERE id = 'ready'`},
	{"Q4", setJob + `op = 'read_text' WHERE id = 'ready'`},
	{"Q4", setJob + `created_at = '2027-01-02T12:00:00' WHERE id = 'ready'`},
	{"Q4", setJob + `rowid = 99 WHERE id = 'ready'`},
	{"Q4", setJob + `"OID" = 99 WHERE id = 'ready'`},
	{"Q4", `UPDATE OR REPLACE brain_bridge_jobs SET id = 'done' WHERE id = 'ready'`},
	{"Q2", setJob + `priority = 'high' WHERE id = 'ready'`},
	{"T1", setJob + `lease_expires_at = '2027' WHERE id = 'leased'`},
	{"T1", setJob + `updated_at = NULL WHERE id = 'leased'`},
	{"Q1", `INSERT INTO brain_bridge_jobs (id, created_at, updated_at, lane) VALUES ('new', NOW, NOW, '')`},
	{"Q1", setJob + `lane = 'paired' WHERE id = 'ready'`},
	{"Q1", setJob + `lease_attempt = 7 WHERE id = 'leased'`},

	{"H1", `INSERT` + beatColumns + `('', 'a', 'RUNNING', NOW, NOW, NOW)`},
	{"H1", `INSERT` + beatColumns + `('new', NULL, 'RUNNING', NOW, NOW, NOW)`},
	{"H1", `INSERT` + beatColumns + `('new', 'a', 'PAUSED', NOW, NOW, NOW)`},
	{"T1", `INSERT` + beatColumns + `('new', 'a', 'RUNNING', NOW, NOW, 'soon')`},
	{"H1", `INSERT` + beatColumns + `(NULL, 'a', 'RUNNING', NOW, NOW, NOW)`},
	{"T1", `INSERT` + beatColumns + `('new', 'a', 'RUNNING', 'soon', NOW, NOW)`},
	{"T1", `INSERT` + beatColumns + `('new', 'a', 'RUNNING', NOW, 'soon', NOW)`},
	{"CHECK", `INSERT` + beatAtRowid + `(0, 'new', 'a', 'RUNNING', NOW, NOW, NOW)`},
	{"H1", setBeat + `metadata_json = printf('%.2049c', 'é')`},
	{"H2", `INSERT OR REPLACE` + beatColumns + `('ended', 'a', 'RUNNING', NOW, NOW, NOW)`},
	{"H2", `INSERT OR REPLACE` + beatColumns + `('running', 'b', 'RUNNING', NOW, NOW, NOW)`},
	{"H2", `INSERT` + beatColumns + `('ended', 'a', 'ENDED', NOW, NOW, NOW) ON CONFLICT DO UPDATE SET state = 'RUNNING'`},
	{"H2", `INSERT OR REPLACE` + beatAtRowid + `(2, 'new', 'a', 'RUNNING', NOW, NOW, NOW)`},
	{"H2", setBeat + `state = 'RUNNING'`},
	{"H2", setBeat + `brain_agent_id = 'b'`},
	{"H2", setBeat + `instance_id = instance_id || '2'`},
	{"H2", `UPDATE OR REPLACE agent_fabric_execution_heartbeats SET rowid = 2 WHERE rowid = 1`},
	{"H2", `DELETE FROM agent_fabric_execution_heartbeats`},
}

// eachClient runs a test with plain SQL from the bridge's own SQLite, and from the sqlite3 program.
func eachClient(t *testing.T, test func(f *fixture, run func(sql string) (string, error))) {
	t.Run("built-in", func(t *testing.T) {
		f, _ := onFile(t)
		test(f, func(sql string) (string, error) {
			if strings.HasPrefix(sql, "SELECT") {
				return f.dump(sql), nil
			}
			return "", f.trySQL(sql)
		})
	})
	t.Run("sqlite3", func(t *testing.T) {
		f, path := onFile(t)
		test(f, sqlite3(t, path))
	})
}

func sqlite3(t *testing.T, path string) func(sql string) (string, error) {
	if _, err := exec.LookPath("sqlite3"); err != nil {
		t.Skip("the sqlite3 program is not installed")
	}
	return func(sql string) (string, error) {
		out, err := exec.Command("sqlite3", "-batch", "-list", "-separator", " ", "-nullvalue", "<nil>", path, sql).CombinedOutput()
		if err != nil {
			return "", fmt.Errorf("%w: %s", err, out)
		}
		return strings.TrimSpace(string(out)), nil
	}
}

func TestTablesGuardThemselves(t *testing.T) {
	eachClient(t, func(f *fixture, run func(string) (string, error)) {
		for _, id := range []string{"done", "leased", "ready"} {
			f.enqueue(id, 0, "status")
		}
		f.finish(f.poll("w"))
		f.poll("w")
		must(f, f.Beat(protocol.Beat{Instance: "running", Agent: "a", State: protocol.Running}))
		must(f, f.Beat(protocol.Beat{Instance: "ended", Agent: "a", State: protocol.Ended}))
		rows := func() string {
			return f.dump(`SELECT * FROM brain_bridge_jobs`) + f.dump(`SELECT rowid, * FROM agent_fabric_execution_heartbeats`)
		}
		before := rows()
		for _, c := range guarded {
			rule, sql := c[0], strings.ReplaceAll(c[1], "NOW", "'"+noon+"'")
			if _, err := run(sql); err == nil || !strings.Contains(err.Error(), rule) {
				f.Errorf("%s\ngave %v, not a refusal by %s", sql, err, rule)
			}
			if rows() != before {
				f.Fatalf("%s\nchanged a row", sql)
			}
		}
	})
}

func TestGuardsLetSoundWritesThrough(t *testing.T) {
	f := inMemory(t)
	f.sql(`INSERT INTO brain_bridge_jobs (id, created_at, updated_at) VALUES ('j', ?, '2027-01-02T12:00:01Z')`, noon)
	if got := f.dump(`SELECT priority, state FROM brain_bridge_jobs`); got != "0 READY" {
		t.Errorf("the defaults are %s", got)
	}
	f.sql(setJob + `priority = 1.5`)
	for range 2 {
		f.sql(`INSERT OR REPLACE`+beatAtRowid+`(1, 'i', 'a', 'RUNNING', ?1, ?1, ?1)`, noon)
	}
}

// The INSERT and the SELECT are those that the original system documents.
func TestPlainSQLJobRuns(t *testing.T) {
	eachClient(t, func(f *fixture, run func(string) (string, error)) {
		_, err := run(`INSERT INTO brain_bridge_jobs
			(id, priority, op, payload_json, state, lease_owner, lease_expires_at,
			 result_json, error_json, created_at, updated_at)
			VALUES ('mine', 100, 'brain', '{"args":["status"],"timeout":60}', 'READY', NULL, NULL, NULL, NULL,
			        datetime('now'), datetime('now'))`)
		must(f, err)
		f.finish(f.poll("w"))
		got, err := run(`SELECT id,state,lease_owner,lease_expires_at,result_json,error_json,updated_at FROM brain_bridge_jobs WHERE id='mine'`)
		if want := "mine COMPLETE w 2027-01-02 12:03:00 {} <nil> " + noon; err != nil || got != want {
			f.Errorf("read %q, %v; want %q", got, err, want)
		}
	})
}

// Each SQLite computes the index entries of the rows that it writes, so the two must agree on every spelling.
func TestTimesAreInstantsInEverySQLite(t *testing.T) {
	eachClient(t, func(f *fixture, run func(string) (string, error)) {
		for i, text := range times {
			want, valid := model.ParseTime(text)
			if strings.Contains(text, "\x00") {
				continue // No argument of a program can hold it.
			}
			_, err := run(fmt.Sprintf(`INSERT`+beatColumns+`(%d, 'a', 'RUNNING', '%s', '%[2]s', '%s')`, i, noon, text))
			got := f.dump(`SELECT expires FROM bridge_running WHERE instance_id = ?`, fmt.Sprint(i))
			if valid != (err == nil) || valid && got != fmt.Sprint(int64(want)) {
				f.Errorf("%q: got %q, %v; want %d, valid %v", text, got, err, want, valid)
			}
		}
		if verdict := f.dump(`PRAGMA integrity_check`); verdict != "ok" {
			f.Error(verdict)
		}
	})
}

var times = []string{
	noon, "2027-01-02T12:00:00", "2027-01-02T12:00:59.9999999Z", "2027-01-02 12:00:00.5-14:59", "2027-01-02T12:00:00+05:30",
	"2028-02-29 23:59:59", "0000-01-01T00:00:00+14:00", "9999-12-31T23:59:59-14:00", "1969-12-31 23:59:59.5",
	"", "now", "2027", "12:30", "2027-01-02", "2027-01-02 12:00", "2027-02-29 00:00:00", "2027-01-02 24:00:00", "2027-01-02 12:00:60",
	"2027-01-02t12:00:00", "2027-01-02 12:00:00z", "2027-01-02 12:00:00 ", "2027-01-02 12:00:00.", "2027-01-02 12:00:00.Z", "2027-01-02 12:00:00+15:00",
	"2027-01-02 12:00:00+01:60", "2027-01-02 12:00:00+0100", "-0001-01-01 00:00:00", "2027-01-02  2:00:00", noon + "\x00", "2461408.0",
}

func FuzzTimeGuard(f *testing.F) {
	for _, text := range times {
		f.Add(text)
	}
	db := inMemory(f)
	must(f, db.Beat(protocol.Beat{Instance: "i", Agent: "a", State: protocol.Running}))
	f.Fuzz(func(t *testing.T, text string) {
		db.TB = t
		want, valid := model.ParseTime(text)
		err := db.trySQL(setBeat+`expires_at = ?`, text)
		if got := db.dump(`SELECT expires FROM bridge_running`); valid != (err == nil) || valid && got != fmt.Sprint(int64(want)) {
			t.Errorf("%q: got %s, %v; want %d, valid %v", text, got, err, want, valid)
		}
	})
}

func TestVacuumKeepsRowidOrder(t *testing.T) {
	f, path := onFile(t)
	for seq, job := range map[int64][2]string{70: {"a-younger", "status"}, 50: {"commit", "commit"}, 20: {"z-older", "status"}} {
		f.sql(`INSERT INTO brain_bridge_jobs (rowid, id, op, payload_json, created_at, updated_at) VALUES (?, ?, 'brain', ?, ?4, ?4)`,
			seq, job[0], payload(job[1]), noon)
	}
	must(t, f.db.(*store.File).CopyTo(path+".copy")) // It is a VACUUM.
	vacuumed := on(t, openFile(t, path+".copy"))
	if got := vacuumed.dump(`SELECT group_concat(rowid) FROM (SELECT rowid FROM brain_bridge_jobs ORDER BY rowid)`); got != "20,50,70" {
		t.Errorf("the rowids are %s", got)
	}
	for _, want := range []string{"commit", "z-older", ""} {
		if polled := vacuumed.poll("for-" + want); polled.JobID != want {
			t.Errorf("leased %q, not %q", polled.JobID, want)
		}
	}
}
