package sqlinvariants

import (
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"bridgecheck/reports"
	"bridgecheck/sim/sqlite"
)

func read(t *testing.T, text string) ([]Invariant, error) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("my.sql", []byte(text), 0o666); err != nil {
		t.Fatal(err)
	}
	return Read("my.sql")
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const clean = "-- never a: No semicolon; really.\nSELECT ';' FROM t\nWHERE n > 1;\n-- stays b: Kept.\nSELECT n FROM t;\n"
	want := []Invariant{{Never, "a", "No semicolon; really.", "SELECT ';' FROM t\nWHERE n > 1", ""}, {Stays, "b", "Kept.", "SELECT n FROM t", ""}}
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "BOM": "\ufeff" + clean, "UTF-16": utf16,
		"CRLF":            strings.ReplaceAll(clean, "\n", "\r\n"),
		"no semicolons":   strings.ReplaceAll(clean, ";\n", "\n"),
		"a title":         "-- Our rules: it's all here.\n\n/* Version 2; draft */\n" + clean,
		"capitals":        strings.NewReplacer("-- never a:", "--NEVER a :", "-- stays", "  --\tStays").Replace(clean),
		"no-break spaces": strings.Replace(clean, "-- stays b", "--\u00a0stays\u00a0b", 1),
		"one left out":    clean + "/*\n-- never old: Gone.\nSELECT 1;\n*/",
		"a remark":        strings.Replace(clean, "Kept.\n", "Kept.\n-- never mind the order: it is free\n", 1),
	} {
		got, err := read(t, text)
		for i := range got {
			got[i].Place = ""
		}
		if err != nil || !slices.Equal(got, want) {
			t.Errorf("%s: %q, %v", name, got, err)
		}
	}
}

func open(t *testing.T) *sqlite.Conn {
	machine := sqlite.NewMachine(sqlite.NoFiles)
	conn, err := machine.Open(sqlite.Memory)
	if err == nil {
		err = conn.Exec("CREATE TABLE t (n)")
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close(); machine.Close() })
	return conn
}

func TestABadFileIsRefusedWithItsLineAndName(t *testing.T) {
	const first, endless = "-- never a: A.\nSELECT n FROM t;\n", "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n FROM c) SELECT count(*) FROM c"
	for text, want := range map[string]string{
		"":                                                        "my.sql: there is no invariant",
		"Our rules\n" + first:                                     `my.sql:1: "Our" starts a statement that belongs to no invariant`,
		first + "-- nevr b: B.\nSELECT 1;":                        `my.sql:4: "SELECT" starts a statement that belongs to no invariant`,
		first + "-- stays A: B.\nSELECT 1;":                       "my.sql:3: invariant A: the name is used already, at my.sql:1",
		first + "-- never ../b: B.\nSELECT 1;":                    "my.sql:3: invariant ../b: a name is one word",
		"-- never b: B.\n" + first:                                "my.sql:1: invariant b: no query follows it",
		first + "-- never b: B.\nSELECT m FROM t":                 "my.sql:3: invariant b: no such column: m",
		first + "-- never b: B.\nDELETE FROM t":                   "my.sql:3: invariant b: not authorized: the statement must be a query that only reads",
		first + "-- finally b: B.\n" + endless:                    "my.sql:3: invariant b: the statement does not end",
		first + "/* Old.\n-- never b: B.\nSELECT 1":               "my.sql:3: this comment is not closed",
		first + "-- never b: B.\nSELECT n FROM t WHERE \"m\" = 1": `my.sql:3: invariant b: no such column: "m"`,
		"-- never b: B.\n" + strings.Repeat("[", maxBytes/2):      "my.sql:1: invariant b: unrecognized token",
		strings.Repeat(" ", maxBytes+1):                           "my.sql: a file of invariants may have 1 MiB",
	} {
		invariants, err := read(t, text)
		if err == nil {
			_, err = NewChecker(open(t), invariants, time.Time{})
		}
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.60q: got %v, want %s", text, err, want)
		}
	}
}

func TestEachKindAcceptsOneHistoryAndRejectsAnother(t *testing.T) {
	const add, change, remove, newRun = "INSERT INTO t VALUES (1)", "UPDATE t SET n = '1'", "DELETE FROM t", ""
	for _, c := range []struct {
		kind      Kind
		commits   []string
		exercised int64
		violation string
	}{
		{Never, []string{remove, remove}, 2, ""},
		{Never, []string{add, remove}, 1, "the query returns (n=1)"},
		{Stays, []string{add, "INSERT INTO t VALUES (2)", newRun, remove}, 1, ""},
		{Stays, []string{add, change}, 1, "the query no longer returns (n=1)"},
		{Finally, []string{add, remove}, 1, ""},
		{Finally, []string{"INSERT INTO t VALUES (NULL), ('a'), (1.5), (4)"}, 1, `the query returns (n=NULL), (n="a"), (n=1.5), and more`},
		{Sometimes, []string{add, add, newRun, add}, 2, ""},
		{Sometimes, []string{remove}, 0, ""},
	} {
		conn := open(t)
		checker, err := NewChecker(conn, []Invariant{{Kind: c.kind, Name: "mine", SQL: "SELECT n FROM t"}}, time.Time{})
		if err != nil {
			t.Fatal(err)
		}
		var broken *Violation
		for _, sql := range c.commits {
			if sql == newRun {
				checker.Forget()
			} else if err := conn.Exec(sql); err != nil {
				t.Fatal(err)
			} else if broken = checker.AfterCommit(time.Time{}); broken != nil {
				break
			}
		}
		if broken == nil {
			broken = checker.AfterDrain(time.Time{})
		}
		var run reports.Run
		checker.Record(&run)
		if (broken == nil) != (c.violation == "") || broken != nil && *broken != (Violation{"mine", c.violation}) || run.Properties[0].Exercised != c.exercised {
			t.Errorf("%s after %q: %+v, exercised %d times", c.kind, c.commits, broken, run.Properties[0].Exercised)
		}
	}
}

func TestAQueryThatFailsInSomeStatesIsAProblem(t *testing.T) {
	conn := open(t)
	checker, err := NewChecker(conn, []Invariant{{Kind: Never, Name: "mine", Place: "my.sql:1", SQL: "SELECT 1 FROM t WHERE n ->> 'x'"}}, time.Time{})
	if err != nil || conn.Exec("INSERT INTO t VALUES ('{bad')") != nil {
		t.Fatal(err)
	}
	var run reports.Run
	broken := checker.AfterCommit(time.Time{})
	checker.Record(&run)
	const want = "my.sql:1: invariant mine: in some states its query fails: malformed JSON"
	if broken != nil || run.Properties[0].Exercised != 0 || len(run.Problems) != 1 || !strings.Contains(run.Problems[0], want) {
		t.Errorf("%+v, %+v", broken, run)
	}
}
