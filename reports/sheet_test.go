package reports

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
)

func TestChangesRebuildEveryState(t *testing.T) {
	for seed := range uint64(50) {
		dice := rand.New(rand.NewPCG(seed, 0))
		var d drawer
		var rows []job
		rebuilt := new(store)
		for step := range 60 {
			for range dice.IntN(3) {
				switch at := dice.IntN(len(rows) + 1); {
				case at == len(rows) || dice.IntN(3) == 0:
					rows = slices.Insert(rows, at, job{id: fmt.Sprint(step, "-", dice.Uint64()), state: "READY"})
				case dice.IntN(4) == 0:
					rows = slices.Delete(rows, at, at+1)
				default:
					rows[at] = job{rows[at].id, []string{"LEASED", "FAILED"}[dice.IntN(2)], []string{"", "w"}[dice.IntN(2)], "", Instant(dice.IntN(2))}
				}
			}
			d.add(Frame{}, rows...)
			rebuilt.apply(&d.Frames[step])
			got, want := map[string]string{}, map[string]string{}
			for _, row := range rebuilt.tables[0].rows {
				got[row.name()] = fmt.Sprint([]string{row.cells["job"], row.cells["state"], row.cells["owner"], row.cells["until"], ""}, row.Status)
			}
			for _, row := range rows {
				want[row.id] = fmt.Sprint(jobs.Cells(&row), jobs.Status(&row))
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("seed %d, step %d: %s", seed, step, diff)
			}
		}
	}
}

func TestAFrameHoldsOnlyTheCellsThatChanged(t *testing.T) {
	a, b := job{id: "a", state: "READY", note: "long"}, job{id: "b", state: "READY"}
	var d drawer
	d.add(Frame{}, a, b)
	d.add(Frame{}, a, b)
	a.state = "FAILED"
	d.add(Frame{}, a)
	want := []Frame{{}, {Changes: []Change{
		{Table: "job", Key: "a", Set: map[string]string{"state": "FAILED"}, Status: Status{State: "FAILED", Ended: true}},
		{Table: "job", Key: "b", Removed: true},
	}}}
	if diff := cmp.Diff(want, d.Frames[1:], cmpopts.EquateEmpty()); diff != "" {
		t.Error(diff)
	}
}

func TestInitialRowsAreNoChange(t *testing.T) {
	layout, frame, rows := *jobs, new(Frame), new(store)
	layout.Initial = manyJobs(2)
	new(Sheet[job]).Draw(frame, &layout, manyJobs(3))
	if changed := rows.apply(frame); len(changed) != 1 || changed[0].name() != "job-2" || len(rows.tables[0].rows) != 3 {
		t.Errorf("%+v", frame)
	}
}

func TestLongCellsAreCutButStillDiffer(t *testing.T) {
	long := strings.Repeat("é", 100_000)
	found := jobs.Differences([]job{{id: "a", note: long + "1"}}, []job{{id: "a", note: long + "2"}})
	if len(found) != 1 || found[0].Column != "note" || found[0].Got == found[0].Want || len(found[0].Got) > cellBytes+50 {
		t.Errorf("%.200v", found)
	}
}

func TestEveryInstantCanBeReadBack(t *testing.T) {
	for instant, text := range map[Instant]string{
		0: `""`, noon: `"2027-01-02 12:00:00"`, noon + 250: `"2027-01-02 12:00:00.25"`,
		Unix(int64(1) << 62): `"9999-12-31 23:59:59"`, Unix(int64(-1) << 62): `"0001-01-01 00:00:00"`,
	} {
		data, err := json.Marshal(instant)
		must(t, err)
		read := Instant(1)
		if must(t, json.Unmarshal(data, &read)); string(data) != text || read != instant {
			t.Errorf("%d is written as %s, and read as %d", instant, data, read)
		}
	}
}
