package sqlite_test

import (
	"path/filepath"
	"testing"

	"bridgecheck/impl/sqlite"
)

// Each script runs on a gathering connection whose cache is so small that pages reach the WAL before the commit.
// Another connection then commits one row, and both must find the rows that were committed, and no damage.
func TestGatheringHidesNothingAndSpoilsNothing(t *testing.T) {
	const fill = `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 100) INSERT INTO t SELECT randomblob(900) FROM n;`
	for name, c := range map[string]struct {
		script string
		rows   int64
	}{
		"a commit":               {fill, 100},
		"a commit with no sync":  {`PRAGMA synchronous = OFF;` + fill, 100},
		"pages written twice":    {`BEGIN;` + fill + `UPDATE t SET b = randomblob(900); COMMIT`, 100},
		"a rollback":             {`BEGIN;` + fill + `ROLLBACK`, 0},
		"a savepoint":            {`BEGIN;` + fill + `SAVEPOINT s;` + fill + `ROLLBACK TO s;` + fill + `COMMIT`, 200},
		"a WAL that starts anew": {fill + `PRAGMA wal_checkpoint(TRUNCATE);` + fill, 200},
		"the largest pages":      {`PRAGMA journal_mode = DELETE; PRAGMA page_size = 65536; VACUUM; PRAGMA journal_mode = WAL;` + fill, 100},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "db")
			run := func(parameters, script string) *sqlite.Conn {
				conn, err := sqlite.Open(sqlite.URI(path, parameters))
				if err == nil {
					t.Cleanup(func() { _ = conn.Close() })
					err = conn.Exec(script)
				}
				if err != nil {
					t.Fatal(err)
				}
				return conn
			}
			ours := run("vfs="+sqlite.GatheringVFS(), `PRAGMA page_size = 1024; PRAGMA journal_mode = WAL; PRAGMA cache_size = 10; CREATE TABLE t (b);`+c.script)
			theirs := run("", `INSERT INTO t VALUES (randomblob(200000))`)
			for _, conn := range []*sqlite.Conn{ours, theirs} {
				err := conn.Each(`PRAGMA shrink_memory; SELECT (SELECT count(*) FROM t), * FROM pragma_integrity_check`, nil, func(row []sqlite.Value) {
					if row[0] != c.rows+1 || row[1] != "ok" {
						t.Errorf("got %v, want %d rows and ok", row, c.rows+1)
					}
				})
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
}
