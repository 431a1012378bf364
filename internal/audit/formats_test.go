package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"bridgecheck/reports"
)

// eachRow changes each array of a JSON array of arrays.
func eachRow(rows string, change func(row []json.RawMessage)) string {
	var table [][]json.RawMessage
	if err := json.Unmarshal([]byte(rows), &table); err != nil {
		panic(err)
	}
	for _, row := range table {
		change(row)
	}
	return string(must(json.Marshal(table)))
}

func reversed(rows string) string { return eachRow(rows, slices.Reverse) }

func tagged(rows string) string {
	return eachRow(rows, func(row []json.RawMessage) {
		for i, value := range row {
			if row[i] = []byte(`{"type":"text","value":` + string(value) + `}`); string(value) == "null" {
				row[i] = []byte(`{"type":"null"}`)
			}
		}
	})
}

// nullAs fills the empty cells of a CSV file.
func nullAs(csv, word string) string {
	return strings.ReplaceAll(strings.ReplaceAll(csv, ",,", ","+word+","), ",,", ","+word+",")
}

// unixTimes puts each quoted time through a format that takes its Unix seconds.
func unixTimes(content, format string) string {
	return regexp.MustCompile(`["']2027-.{14}["']`).ReplaceAllStringFunc(content, func(quoted string) string {
		return fmt.Sprintf(format, must(time.Parse(time.DateTime, quoted[1:20])).Unix())
	})
}

func TestEveryFormGivesTheSameAudit(t *testing.T) {
	var table struct {
		Columns json.RawMessage
		Rows    []json.RawMessage
	}
	check(t, json.Unmarshal([]byte(fixture("stuck-arrays.json")), &table))
	rows, columns := string(must(json.Marshal(table.Rows))), string(table.Columns)
	objects, csv, dump := fixture("stuck.json"), fixture("stuck.csv"), fixture("stuck.sql")
	reversedNames := strings.TrimSuffix(strings.TrimPrefix(reversed("["+columns+"]"), "["), "]")
	want := audited(t, "testdata/stuck.sql")
	for form, content := range map[string]string{
		"CSV":                 csv,
		"re-saved CSV":        fixture("stuck-resaved.csv"),
		"UTF-16 CSV":          must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(csv)),
		"Macintosh CSV":       strings.ReplaceAll(strings.ReplaceAll(csv, "\r\n", "\n"), "\n", "\r"),
		"objects":             objects,
		"objects under rows":  `{"columns":` + columns + `,"rows":` + objects + `}`,
		"JSON Lines":          strings.ReplaceAll(strings.Trim(objects, "[]\n"), "},\n", "}\n"),
		"arrays":              fixture("stuck-arrays.json"),
		"columns last":        `{"rows":` + rows + `,"columns":` + columns + `}`,
		"bare arrays":         rows,
		"a header array":      "[" + columns + "," + rows[1:],
		"a batch":             `[{"columns":["n"],"rows":[[9]]},{"columns":` + columns + `,"columnTypes":["TEXT"],"rows":` + rows + `},{"columns":[],"rows":[]}]`,
		"a batch, rows first": `[{"rows":[[1,2,3,4,5,6,7,8,9,10,11]],"columns":["a"]},{"values":` + reversed(rows) + `,"fields":` + reversedNames + `}]`,
		"any wrapper":         `{"id":7,"state":"ok","created_at":1,"errors":[],"a":[{"b":{"c":` + objects + `},"meta":{"n":9}}]}`,
		"wrapped rows":        strings.NewReplacer(`{"id"`, `{"node":{"id"`, "},\n", "}},\n", "}]\n", "}}]").Replace(objects),
		"pages":               `{"page":` + strings.Replace(objects, "},\n", `}]} {"page":[`, 1) + `}`,
		"beside other tables": `{"tasks":[{"id":"t","state":"LEASED","lease_expires_at":1}],"jobs":` + objects + `}`,
		"tagged values":       `{"results":[{"response":{"result":{"cols":` + regexp.MustCompile(`"\w+"`).ReplaceAllString(columns, `{"name":$0}`) + `,"rows":` + tagged(rows) + `}}}]}`,
		"NULL in quotes":      strings.ReplaceAll(objects, ":null", `:"null"`),
		"NULL as in Python":   strings.NewReplacer(`_at":null`, `_at":"NaT"`, ":null", `:"None"`).Replace(objects),
		"NULL as in R":        nullAs(csv, "NA"),
		"NULL in brackets":    nullAs(csv, "[NULL]"),
		"NULL as a sign":      nullAs(csv, "∅"),
		"seconds in CSV":      unixTimes(csv, "%d"),
		"a decimal comma":     unixTimes(csv, `"%d,0"`),
		"milliseconds":        unixTimes(objects, "%d999"),
		"quoted nanoseconds":  unixTimes(objects, `"%d999999999"`),
		"seconds in a dump":   unixTimes(dump, "%d.5"),
		"a dump on one line":  strings.ReplaceAll(dump, "\n", " "),
		"another table name":  strings.ReplaceAll(dump, "brain_bridge_jobs", `"my;jobs"`),
		"a dump with more": strings.Replace(dump, "INSERT", `-- it's; a comment
			CREATE TRIGGER t AFTER INSERT ON brain_bridge_jobs BEGIN SELECT CASE WHEN 1 THEN 2 END; DELETE FROM brain_bridge_jobs; END;
			CREATE VIEW v AS SELECT 1; /* ; */ CREATE INDEX i ON brain_bridge_jobs (state); PRAGMA writable_schema=ON;
			INSERT INTO sqlite_schema(type,name,tbl_name,rootpage,sql)VALUES('table','f','f',0,'CREATE VIRTUAL TABLE f USING fts5(x)'); INSERT`, 1),
	} {
		run, err := File(t.Context(), fileOf(t, content), now)
		if err != nil {
			t.Errorf("%s: %v", form, err)
			continue
		}
		// The last finding is the assumptions, which the form adds to.
		if diff := cmp.Diff(want.Findings[:len(want.Findings)-1], run.Findings[:len(run.Findings)-1]); diff != "" || run.Verdict != reports.Pass || run.Steps != 9 {
			t.Errorf("%s: %s over %d rows %+v\n%s", form, run.Verdict, run.Steps, run.Failures, diff)
		}
	}
}

func TestBadInputIsNamed(t *testing.T) {
	const at = "2027-01-02 12:00:00"
	dump, objects := fixture("stuck.sql"), fixture("stuck.json")
	for content, want := range map[string]string{
		"":                                   "it is empty",
		"hello\nworld\n":                     "it holds no queue",
		"[]":                                 "it holds no queue",
		`{"error":"unauthorized"}`:           "it holds no queue",
		"CREATE TABLE other (x);":            "it holds no queue",
		"SQLite format 3\x00 and no more":    "damaged",
		"id,priority,op\n":                   "line 1: these columns are missing: payload_json,",
		`[{"id":"a","op":"brain"}]`:          "these columns are missing: priority, payload_json, state, created_at, updated_at;",
		`[{"op":"a","op":"b"}]`:              "the column op appears twice",
		"ID," + header:                       "line 1: the column id appears twice",
		`[null]`:                             "it holds no queue",
		`[["a",1]]`:                          "no column names",
		fixture("stuck.json")[:700]:          "row 3: the file ends too early",
		dump[:600]:                           "line 6: the dump ends in the middle",
		dump[:len(dump)-8]:                   "BEGIN but no COMMIT",
		create + insert("a", "op", "'x' 1"):  "line 3: ",
		insert("a"):                          "must have its CREATE TABLE",
		header + "a,1\n":                     "line 2, which starts with \"a\", has 2 cells",
		header + "\n\"a,1\nb\n":              "line 3: ",
		header + "Total,5,,,,,,,,,\n":        "remove it if it is a total",
		header + csvLine("a", `"1,000"`, at): `line 2: priority "1,000" could have a decimal mark`,

		strings.ReplaceAll(create, "brain_bridge_jobs", "a") + strings.ReplaceAll(create, "brain_bridge_jobs", "b"): "could each be the queue",

		header + csvLine("a", "0", "1/2/2027 12:00:00"):                                            `line 2: created_at "1/2/2027 12:00:00" could have the day or the month first`,
		header + csvLine("a", "0", "1/22/2027 12:00"):                                              "has lost its seconds",
		header + csvLine("a", "0", "1.79889E+12"):                                                  "has lost its last digits",
		"[" + objects + "," + objects + "]":                                                        `row 10: the job "done" is in two lists`,
		strings.Replace(objects, "},\n", `},{"id":"x"},`, 1):                                       "row 2: these columns are missing",
		strings.Replace(objects, "},\n", `},null,`, 1):                                             "row 2: it is not a job",
		`[{"id":"x"},` + objects[1:]:                                                               "an earlier value in its list is no job",
		`[{"parts":` + objects + `,` + objects[2:]:                                                 "other jobs inside it",
		header + csvLine("a", "0", "46389.5"):                                                      "day number",
		header + csvLine("a", "0", "1/22/2027 12:00:00") + csvLine("b", "0", "22/1/2027 12:00:00"): "line 3: ",
		header + `"` + strings.Repeat("x", 33<<20):                                                 "longer than the limit",
	} {
		if _, err := File(t.Context(), fileOf(t, content), now); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.80q gave %v, want %q", content, err, want)
		}
	}
}

func TestWhatSqlite3PrintsIsRead(t *testing.T) {
	row := func(result, failure string) string {
		return strings.Join([]string{"a", "0", "brain", status, "COMPLETE", "w", "2027-01-02 12:03:00", result, failure, "2027-01-02 12:00:00", "2027-01-02 12:00:00"}, "|")
	}
	for line, want := range map[string]reports.Verdict{
		row(`{"a":"b"}`, ""): reports.Pass, row("null", ""): reports.Pass, row("null", "NULL"): reports.Pass,
		row("null", "null"): reports.Violation, row("NULL", ""): reports.Violation,
	} {
		for _, separator := range []string{"|", "\t"} {
			content := strings.ReplaceAll(header, ",", separator) + strings.ReplaceAll(line, "|", separator)
			if run := audited(t, fileOf(t, content)); run.Verdict != want {
				t.Errorf("%q: %s, want %s", content, run.Verdict, want)
			}
		}
	}
}

func TestAWordForNullHidesNoViolation(t *testing.T) {
	const at = `"2027-01-02 12:06:00"`
	for columns, want := range map[string]string{
		`"LEASED","none",` + at + `,"null","null"`: "", // A worker may have that name.
		`"COMPLETE","null","null","null","NULL"`:   "", // The result is the JSON null.
		`"LEASED","null",` + at + `,"null","null"`: "no lease owner",
		`"LEASED","w","null","null","null"`:        "no expiry",
		`"COMPLETE","w",` + at + `,"null","null"`:  "no result",
		`"FAILED","w",` + at + `,"None","None"`:    "no error",
		`"READY","w","null","null","null"`:         "has lease columns",
		`"READY","null",null,null,null`:            "has lease columns", // The exporter can write a null, so the queue holds that text.
		`"READY","null","null","{}","null"`:        "has a result",
	} {
		run := audited(t, fileOf(t, fmt.Sprintf(`[["a",0,"brain",%s,%s,%s,%[3]s]]`, status, columns, at)))
		if got := fmt.Sprint(run.Failures); (want == "") != (run.Verdict == reports.Pass) || !strings.Contains(got, want) {
			t.Errorf("%s gave %s, want %q", columns, got, want)
		}
	}
}

func TestSpreadsheetTimes(t *testing.T) {
	// The second date shows that the month comes first.
	run := audited(t, fileOf(t, header+csvLine("a", "0", "1/2/2027 1:00:00 PM")+csvLine("b", "0", "1/13/2027 1:00:00 AM")))
	if says(t, topic(run, "Why jobs wait"), `"a" (status), created at 2027-01-02 13:00:00`); run.Verdict != reports.Pass {
		t.Errorf("got %+v", run.Failures)
	}
	// One odd time among sound ones was not a spreadsheet's doing.
	run = audited(t, fileOf(t, header+csvLine("a", "0", "2027-01-02 12:00:00")+csvLine("b", "0", "1/13/2027 1:00:00")))
	if len(run.Failures) != 2 || run.Failures[0].Property != readableTimes {
		t.Errorf("got %+v", run.Failures)
	}
}

func TestADumpIsConfined(t *testing.T) {
	dir := t.TempDir()
	other := filepath.Join(dir, "other.db")
	var greedy []string
	for range 20 {
		greedy = append(greedy, "hex(zeroblob(15000000))")
	}
	for statement, want := range map[string]string{
		"ATTACH '" + other + "' AS other":                                                        "may not open another file",
		"AtTaCh/**/'" + other + "' || '' AS other":                                               "may not open another file",
		"COMMIT; VACUUM INTO '" + other + "'":                                                    "line 4: ",
		"SELECT load_extension('" + other + "')":                                                 "may not load an extension",
		"SELECT writefile('" + other + "', 'x')":                                                 "no such function",
		"SELECT max(" + strings.Join(greedy, ", ") + ")":                                         "limit of 256 MiB",
		"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT count(*) FROM n": "may not do more",
		"PRAGMA temp_store_directory = '" + dir + "'; PRAGMA journal_mode = WAL":                 "",
	} {
		_, err := File(t.Context(), fileOf(t, create+insert("a")+statement+";"), now)
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.60s gave %v, want %q", statement, err, want)
		}
	}
	if files := must(os.ReadDir(dir)); len(files) > 0 {
		t.Errorf("a dump made %v", files)
	}
}

func TestAnEndlessDumpCanBeStopped(t *testing.T) {
	ctx, stop := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer stop()
	dump := create + strings.Repeat(insert("a"), 100) + "SELECT count(*) FROM brain_bridge_jobs" + strings.Repeat(", brain_bridge_jobs", 9) + ";"
	if _, err := File(ctx, fileOf(t, dump), now); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}

func TestADumpsKeyStillCounts(t *testing.T) {
	keyed := strings.Replace(create, "(id, priority,", "(id TEXT PRIMARY KEY, priority INTEGER DEFAULT 7,", 1)
	again := insert("a", "priority", "'2e9'") // The column's type makes it a number.
	if run := audited(t, fileOf(t, keyed+insert("a")+again)); len(run.Failures) != 1 || !strings.Contains(run.Failures[0].Message, "again") {
		t.Errorf("got %+v", run.Failures)
	}
	for _, second := range []string{
		strings.Replace(again, "INSERT", "INSERT OR REPLACE", 1),
		strings.Replace(again, ");", ") ON CONFLICT (id) DO UPDATE SET priority = (excluded.priority);", 1),
	} {
		run := audited(t, fileOf(t, keyed+insert("a")+second))
		if says(t, topic(run, "Over the cap"), `"a"`); run.Steps != 1 || run.Verdict != reports.Pass {
			t.Errorf("%s gave %d rows, %+v", second, run.Steps, run.Failures)
		}
	}
	// Joined to the insert before it, this one is still valid SQL.
	ignored := strings.Replace(again, ");", ") ON CONFLICT DO NOTHING;", 1)
	if run := audited(t, fileOf(t, keyed+insert("a")+ignored)); run.Steps != 1 || run.Verdict != reports.Pass {
		t.Errorf("an ignored insert gave %d rows, %+v", run.Steps, run.Failures)
	}
}
