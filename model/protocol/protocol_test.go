package protocol

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"
)

func TestSetsWithTheSameMembersAreEqual(t *testing.T) {
	var set Set
	if err := json.Unmarshal([]byte(`["b","","a,b","b"]`), &set); err != nil {
		t.Fatal(err)
	}
	if set != SetOf("a,b", "").With("b") || set.String() != `["","a,b","b"]` {
		t.Errorf("got %s", set)
	}
	if !set.Has("") || set.Has("a") || SetOf().Has("") {
		t.Error("membership is wrong")
	}
}

func TestPutKeepsRowsSortedAndUnique(t *testing.T) {
	var rows []Workstream
	for i, id := range []string{"m", "z", "a", "m"} {
		rows = Put(rows, Workstream{id, int64(i)})
	}
	if want := []Workstream{{"a", 2}, {"m", 3}, {"z", 1}}; !slices.Equal(rows, want) {
		t.Errorf("got %v", rows)
	}
}

func TestANewStoreQualifiesNineCommands(t *testing.T) {
	got, err := json.Marshal(FirstQualified)
	want := `["status","verify-chain","verify-claim-graph","register-agent","ensure-task","claim","renew-lease","commit","recover-stale"]`
	if err != nil || string(got) != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestATimeReadsBackFromJSON(t *testing.T) {
	const noon = 1_798_804_800
	for text, want := range map[string]Time{
		`null`: 0, `""`: 0, `"` + Time(noon).String() + `"`: noon, `"2027-01-01T12:00:00.9Z"`: noon, `"2027-01-01 17:30:00+05:30"`: noon,
	} {
		got := Time(1)
		if err := json.Unmarshal([]byte(text), &got); err != nil || got != want {
			t.Errorf("%s: got %d, %v", text, got, err)
		}
	}
	if err := json.Unmarshal([]byte(`"12:30"`), new(Time)); err == nil {
		t.Error("12:30 reads as a time")
	}
}

func TestValuesInAMessage(t *testing.T) {
	got := fmt.Sprintln(Time(0), Priority(PriorityCap), Priority(999_999_999.5), Priority(-1e18), Priority(1e300))
	if want := "NULL 1000000000 999999999.5 -1000000000000000000 1e+300\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
