package audit

import (
	"database/sql"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/internal/audit/source"
	"bridgecheck/model"
	"bridgecheck/reports"
)

func TestMain(m *testing.M) {
	if err := source.LimitMemory(); err != nil {
		panic(err)
	}
	m.Run()
}

var now, _ = model.ParseTime("2027-01-02 12:05:00")

const (
	header = "id,priority,op,payload_json,state,lease_owner,lease_expires_at,result_json,error_json,created_at,updated_at\n"
	create = `CREATE TABLE brain_bridge_jobs (id, priority, op, payload_json, state, lease_owner, lease_expires_at DATETIME,
		result_json, error_json, created_at DATETIME, updated_at DATETIME);` + "\n"
	status = `{"args":["status"],"timeout":60}`
)

// insert is a sound READY job as SQL, with the columns that are named in changes replaced by what follows each.
func insert(id string, changes ...string) string {
	values := []string{"'" + id + "'", "0", "'brain'", "'" + status + "'", "'READY'", "NULL", "NULL", "NULL", "NULL", "'2027-01-02 12:00:00'", "'2027-01-02 12:00:00'"}
	for i := 0; i < len(changes); i += 2 {
		for place, column := range source.Columns {
			if column == changes[i] {
				values[place] = changes[i+1]
			}
		}
	}
	return "INSERT INTO brain_bridge_jobs VALUES(" + strings.Join(values, ",") + ");\n"
}

func lease(id, owner, expiry string) string {
	return insert(id, "state", "'LEASED'", "lease_owner", "'"+owner+"'", "lease_expires_at", expiry)
}

// csvLine is a READY job.
func csvLine(id, priority, at string) string {
	return fmt.Sprintf("%s,%s,brain,\"%s\",READY,,NULL,,,%s,%s\n", id, priority, strings.ReplaceAll(status, `"`, `""`), at, at)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fixture(name string) string { return string(must(os.ReadFile(filepath.Join("testdata", name)))) }

func fileOf(t testing.TB, content string) string {
	path := filepath.Join(t.TempDir(), "export")
	check(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func databaseOf(t testing.TB, script string) string {
	path := filepath.Join(t.TempDir(), "queue.db")
	db := must(sql.Open("sqlite", path))
	_, err := db.Exec(script)
	check(t, err)
	check(t, db.Close())
	return path
}

func audited(t testing.TB, path string) *reports.Run {
	t.Helper()
	run, err := File(t.Context(), path, now)
	check(t, err)
	return run
}

// topic returns a finding's text and items, a line each.
func topic(run *reports.Run, name string) string {
	for _, finding := range run.Findings {
		if finding.Topic == name {
			return strings.Join(append([]string{finding.Text}, finding.Items...), "\n")
		}
	}
	return ""
}

func says(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%s", part, text)
		}
	}
}
