package audit

import (
	"slices"
	"strings"
	"testing"

	"bridgecheck/reports"
	"bridgecheck/sim/sqlinvariants"
)

func ownInvariants(t *testing.T, text string) []sqlinvariants.Invariant {
	return must(sqlinvariants.Read(fileOf(t, text)))
}

func TestOwnInvariantsJudgeEveryFormatAlike(t *testing.T) {
	own := ownInvariants(t, `
-- never urgent-waits: No job of a high priority has waited four minutes.
SELECT id, priority FROM brain_bridge_jobs WHERE priority > 9 AND lease_owner IS NULL AND created_at < datetime('now', '-240 seconds');
-- never leased: Nothing is leased.
SELECT id FROM brain_bridge_jobs WHERE state = 'LEASED';
-- stays kept: No job goes.
SELECT id FROM brain_bridge_jobs;`)
	const old, young = "2027-01-02 12:00:00", "2027-01-02 12:04:00"
	dump := create + insert("7", "priority", "10") + insert("b", "priority", "9") + insert("c", "priority", "10", "created_at", "'"+young+"'")
	for format, path := range map[string]string{
		"dump": fileOf(t, dump), "database": databaseOf(t, dump),
		"CSV": fileOf(t, header+csvLine("7", "10", old)+csvLine("b", "9", old)+csvLine("c", "10", young)),
	} {
		run := must(File(t.Context(), path, now, own...))
		if want := []reports.Failure{{Property: "urgent-waits", Message: `the query returns id="7", priority=10`}}; !slices.Equal(run.Failures, want) {
			t.Errorf("%s: %+v", format, run.Failures)
		}
		if !slices.ContainsFunc(run.NotChecked, func(note string) bool { return strings.HasPrefix(note, "kept,") }) {
			t.Errorf("%s does not say that it left out kept: %q", format, run.NotChecked)
		}
	}
}

func TestOwnInvariantsSeeOtherTablesOrNameWhatIsMissing(t *testing.T) {
	own := ownInvariants(t, "\n-- never orphan: Every note has its job.\nSELECT job FROM notes WHERE job NOT IN (SELECT id FROM brain_bridge_jobs)")
	run := must(File(t.Context(), databaseOf(t, create+insert("a")+"CREATE TABLE notes (job); INSERT INTO notes VALUES ('a'), ('z');"), now, own...))
	if len(run.Failures) != 1 || run.Failures[0].Message != `the query returns job="z"` {
		t.Errorf("%+v", run.Failures)
	}
	_, err := File(t.Context(), fileOf(t, header+csvLine("a", "0", "2027-01-02 12:00:00")), now, own...)
	if err == nil || !strings.Contains(err.Error(), ":2: invariant orphan: ") || !strings.Contains(err.Error(), "no such table: notes") {
		t.Errorf("got %v", err)
	}
}
