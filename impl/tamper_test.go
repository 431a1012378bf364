package impl_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"bridgecheck/impl/brain"
	"bridgecheck/impl/store"
)

// tampered is a database as it would be after one more statement.
type tampered struct {
	store.DB
	sql string
}

func (d tampered) Read(read func(*store.Tx) error) (result error) {
	undo := errors.New("undo")
	if err := d.Write(func(tx *store.Tx) error {
		tx.Exec(d.sql)
		result = read(tx)
		return undo
	}); !errors.Is(err, undo) {
		panic(fmt.Sprintf("%s: %v", d.sql, err)) // A statement that fails must not pass for damage.
	}
	return result
}

// tamperings lists the statements that delete a row, add one like it, or change any one of its values.
func (f *fixture) tamperings(table, rowid string) []string {
	where := " WHERE rowid = " + rowid
	statements := []string{"DELETE FROM " + table + where}
	var changed []string
	for column := range strings.Lines(f.dump(`SELECT name, type FROM pragma_table_info(?)`, table)) {
		name, kind, _ := strings.Cut(strings.TrimSpace(column), " ")
		changes := []string{name + " + 100"}
		if kind == "TEXT" {
			changes = []string{name + " || ' '", "CAST(" + name + " AS BLOB)"}
		} else if name != "seq" && (table != "brain_events" || name != "generation") { // A rowid takes only integers.
			changes = append(changes, name+" + 0.5", name+" || 'x'")
		}
		changed = append(changed, changes[0])
		for _, change := range changes {
			statements = append(statements, fmt.Sprintf("UPDATE %s SET %s = %s%s", table, name, change, where))
		}
	}
	return append(statements, fmt.Sprintf("INSERT INTO %s SELECT %s FROM %[1]s%[3]s", table, strings.Join(changed, ", "), where))
}

// The tables, rows and columns come from the database, so that one added later is covered too.
func TestEveryTamperingIsFoundAndNamed(t *testing.T) {
	f, image := storyImage(t)
	copied := fromImage(t, image).db
	must(t, f.VerifyReplica("r", tampered{copied, "SELECT 1"}))

	tables := strings.Fields(f.dump(`SELECT name FROM sqlite_schema WHERE type = 'table' AND name GLOB 'brain_*'
		AND name NOT IN ('brain_bridge_jobs', 'brain_control_plane_authority_v1')`))
	if len(tables) < 8 {
		t.Fatalf("found only %v", tables)
	}
	tried := 0
	for _, table := range tables {
		rowids := strings.Fields(f.dump("SELECT rowid FROM " + table))
		if len(rowids) == 0 {
			t.Errorf("the story leaves %s empty", table)
		}
		for _, rowid := range rowids {
			for _, sql := range f.tamperings(table, rowid) {
				var place string
				switch {
				case table == "brain_head":
					place = table
				case table != "brain_events":
					place = table + ` "` + f.dump("SELECT id FROM "+table+" WHERE rowid = "+rowid)
				case strings.HasPrefix(sql, "INSERT"): // The first gap is where the chain ended.
					place = "event " + f.dump("SELECT generation + 1 FROM brain_head") + " "
				default:
					place = "event " + rowid + " "
				}
				db := tampered{copied, sql}
				if err := db.Read(brain.CheckChain); err == nil || !strings.Contains(err.Error(), place) {
					t.Errorf("%s\ngave %v, which does not name %s", sql, err, place)
				}
				// The integrity check makes a replica slow to verify, so one row of each table stands for the rest.
				if rowid == slices.Min(rowids) && !isRefused(f.VerifyReplica("r", db)) {
					t.Errorf("%s\nleft the replica verified", sql)
				}
				tried++
			}
		}
	}
	t.Logf("%d tamperings", tried)
}
