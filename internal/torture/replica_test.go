package torture

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"bridgecheck/impl/replica"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// A copy's bytes rot. It may count only if the damage missed all that is final, as in a page's unused space.
func TestARottenReplicaCountsOnlyIfNothingFinalChanged(t *testing.T) {
	r, folder := random(0), t.TempDir()
	db, copied := filepath.Join(folder, "bridge.db"), filepath.Join(folder, "replica.db")
	file, err := store.Open(db)
	must(t, err)
	defer file.Close()
	crowd := newCrowd(r)
	for range 6 {
		crowd.play(slices.Repeat([]link{direct(file)}, len(crowd.actors)))
	}
	live, err := replica.Open(db)
	must(t, err)
	defer live.Close()
	must(t, live.Make(copied, false))
	sound, err := os.ReadFile(copied)
	must(t, err)
	want := finalRows(t, copied)

	trials, refused := size(45, 1500), 0
	for trial := range trials {
		rotten, at := slices.Clone(sound), r.IntN(len(sound))
		switch trial % 15 {
		case 0:
			rotten = rotten[:at]
		case 1, 2:
			clear(rotten[at-at%sectorBytes:][:sectorBytes])
		default:
			rotten[at] ^= 1 << r.IntN(8)
		}
		must(t, os.WriteFile(copied, rotten, 0o600))
		err := live.Verify(copied)
		counted := int64(1)
		if _, ok := errors.AsType[*protocol.Refusal](err); ok {
			refused, counted = refused+1, 0
		} else {
			must(t, err)
			if got := finalRows(t, copied); got != want {
				t.Fatalf("seed %d: damage %d at byte %d was verified (-sound +rotten):\n%s", *seed, trial, at, cmp.Diff(want, got))
			}
		}
		health, err := live.Health()
		must(t, err)
		if health.Durability.Replicas != counted {
			t.Fatalf("seed %d: after damage %d, %d replicas count, not %d", *seed, trial, health.Durability.Replicas, counted)
		}
	}
	if refused == 0 {
		t.Error("no damage was noticed")
	}
	t.Logf("%d of %d damaged copies were refused; in the others, nothing final had changed", refused, trials)
}

// finalRows prints the Brain, the receipts, the schema, and what Q3 and Q4 fix of the jobs.
func finalRows(t *testing.T, path string) string {
	file, err := store.OpenReadOnly(path)
	must(t, err)
	defer file.Close()
	var dump strings.Builder
	must(t, file.Read(func(tx *store.Tx) error {
		queries := []string{
			"SELECT * FROM bridge_receipts", "SELECT sql FROM sqlite_schema",
			"SELECT rowid, id, op, payload_json, created_at FROM brain_bridge_jobs",
			"SELECT * FROM brain_bridge_jobs WHERE state NOT IN ('READY', 'LEASED')",
		}
		for table := range tx.Rows(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'brain_*'
			AND name NOT IN ('brain_bridge_jobs', 'brain_control_plane_authority_v1') ORDER BY name`) {
			queries = append(queries, "SELECT * FROM "+table.Text(0))
		}
		for _, query := range queries {
			for row := range tx.Rows(query) {
				fmt.Fprintf(&dump, "%#v\n", row)
			}
		}
		return nil
	}))
	return dump.String()
}
