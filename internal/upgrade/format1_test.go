package upgrade_test

import (
	"encoding/json"
	"fmt"
	"html/template"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bridgecheck/internal/upgrade"
	"bridgecheck/reports"
)

// The first release wrote these. For "model", its leases were made a second too long.
const released = "../../reports/testdata/released"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReleasedRecordsRenderWhole(t *testing.T) {
	for name, wants := range map[string][]string{
		"val":     {"the transport only, not the Brain", "Step 3", "LEASED", `class="lane lease"`},
		"only":    {"; 1 of 43 rules", "operations in all", `<th class="n">Exercised`},
		"audit":   {"at one moment", "Expired leases"},
		"replay":  {"task <strong>t</strong>", "ENDED", "TASK_LEASE_EXPIRED"},
		"without": {"found in the model without L2", "bridgecheck replay --without L2 "},
		"model":   {"expires", "12:03:01", "12:03:00"},
	} {
		dir, out := filepath.Join(released, name), t.TempDir()
		run, err := reports.Merge([]string{dir}, true, upgrade.Format1)
		must(t, err)
		if stored, err := reports.Read(dir, upgrade.Format1); err != nil || stored.Verdict != run.Verdict || len(run.Problems) > 0 {
			t.Errorf("%s: %v; the verdict is now %s, with %q", name, err, run.Verdict, run.Problems)
		}
		must(t, reports.Write(out, run))
		again, err := reports.Read(out)
		must(t, err)
		if diff := cmp.Diff(run, again, cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s changes when it is written in today's format: %s", name, diff)
		}
		page, err := os.ReadFile(filepath.Join(out, "report.html"))
		must(t, err)
		for _, property := range run.Properties {
			wants = append(wants, template.HTMLEscapeString(property.Promise))
		}
		for _, want := range wants {
			if !strings.Contains(string(page), want) {
				t.Errorf("%s: the page lacks %q", name, want)
			}
		}
	}
}

func TestEveryFrameKeepsItsRows(t *testing.T) {
	type rows []map[string]any
	var old struct {
		Traces []struct {
			Frames []struct {
				Action string
				State  struct{ Jobs, Tasks, Heartbeats rows }
			}
		}
	}
	dir := filepath.Join(released, "replay")
	data, err := os.ReadFile(reports.RecordFile(dir))
	must(t, err)
	must(t, json.Unmarshal(data, &old))
	run, err := reports.Read(dir, upgrade.Format1)
	must(t, err)

	rebuilt, compared := map[string]map[string]string{}, 0
	for i, frame := range old.Traces[0].Frames {
		now := run.Traces[0].Frames[i]
		for _, change := range now.Changes {
			key := change.Table + " " + change.Key
			if rebuilt[key] == nil {
				rebuilt[key] = map[string]string{}
			}
			maps.Copy(rebuilt[key], change.Set)
		}
		compare := func(table, key string, rows rows, columns map[string]string) {
			for _, row := range rows {
				for field, column := range columns {
					want, _ := row[field].(string)
					if got := rebuilt[fmt.Sprint(table, " ", row[key])][column]; got != want || now.Action != frame.Action {
						t.Errorf("after %q, the %s of %s %v is %q, want %q", now.Action, column, table, row[key], got, want)
					}
					compared++
				}
			}
		}
		compare("job", "rowid", frame.State.Jobs, map[string]string{
			"id": "job", "state": "state", "payload_json": "payload", "lease_owner": "owner", "lease_expires_at": "expires",
			"result_json": "result", "error_json": "error", "created_at": "created", "updated_at": "updated",
		})
		compare("task", "id", frame.State.Tasks, map[string]string{"id": "task", "state": "state", "holder": "holder", "lease_expires_at": "expires"})
		compare("instance", "instance_id", frame.State.Heartbeats, map[string]string{"state": "state", "brain_agent_id": "agent", "expires_at": "expires"})
	}
	if compared < 200 {
		t.Errorf("only %d cells were compared", compared)
	}
}

func TestTheModelsStateBecomesDifferences(t *testing.T) {
	run, err := reports.Read(filepath.Join(released, "model"), upgrade.Format1)
	must(t, err)
	want := []reports.Difference{{Table: "job", Key: "1", Name: "a", Column: "expires", Got: "2027-01-01 12:03:01", Want: "2027-01-01 12:03:00"}}
	if diff := cmp.Diff(want, run.Failures[0].Trace.Frames[1].Differences); diff != "" {
		t.Error(diff)
	}
}
