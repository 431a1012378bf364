package audit

import (
	"bufio"
	"database/sql"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/internal/audit/source"
	"bridgecheck/model/protocol"
)

// BenchmarkMillionRows audits a million rows in one state, three in four with a payload of their own.
// With AUDIT_SAMPLES set to a folder, it leaves its inputs there, to measure the command's memory on.
func BenchmarkMillionRows(b *testing.B) {
	for _, state := range []protocol.JobState{protocol.Complete, protocol.Ready, protocol.Leased} {
		b.Run(string(state), func(b *testing.B) {
			dir := os.Getenv("AUDIT_SAMPLES")
			if dir == "" {
				dir = b.TempDir()
			}
			base := filepath.Join(dir, string(state))
			writeSamples(b, base, state, 1_000_000)
			for _, format := range []string{"db", "sql", "csv", "json"} {
				b.Run(format, func(b *testing.B) {
					for b.Loop() {
						if run := audited(b, base+"."+format); run.Steps != 1_000_000 {
							b.Fatalf("read %d rows", run.Steps)
						}
					}
				})
			}
		})
	}
}

func sampleRow(i int, state protocol.JobState) protocol.Row {
	args := []string{
		`"status"`,
		`"register-agent","agent-%d","--workstream","w","--role","r","--type","CHAT","--capabilities","[]"`,
		`"claim","--agent","agent-%d","--mode","INTERACTIVE"`,
		`"commit","--agent","agent-%d","--task","t","--lease-generation","1","--expected-workstream-generation","3","--result","done"`,
	}[i%4]
	at := now - 300_000 + protocol.Time(i/4)
	row := protocol.Row{
		ID: fmt.Sprintf("chat-%016x", uint64(i)*0x9e3779b97f4a7c15), Priority: protocol.Priority(i * 31 % 100), Op: protocol.OpBrain, State: state,
		Payload: `{"args":[` + strings.Replace(args, "%d", fmt.Sprint(i/4), 1) + `],"timeout":60}`, CreatedAt: at, UpdatedAt: at,
	}
	if state != protocol.Ready {
		row.Owner, row.ExpiresAt = protocol.Text(fmt.Sprint("w", i%1000)), now+1
	}
	if state == protocol.Complete {
		row.Result = protocol.Text(fmt.Sprintf(`{"generation":%d}`, i))
	}
	return row
}

func writeSamples(b *testing.B, base string, state protocol.JobState, rows int) {
	var files [3]*bufio.Writer
	for i, format := range []string{".sql", ".csv", ".json"} {
		file := must(os.Create(base + format))
		files[i] = bufio.NewWriter(file)
		defer func() { check(b, files[i].Flush()); check(b, file.Close()) }()
	}
	dump, table, objects := files[0], csv.NewWriter(files[1]), json.NewEncoder(files[2])
	defer table.Flush()
	schema := strings.Replace(create, "(id,", "(id TEXT PRIMARY KEY,", 1)
	db := must(sql.Open("sqlite", base+".db?_journal=OFF"))
	defer db.Close()
	tx := must(db.Begin())
	must(tx.Exec("DROP TABLE IF EXISTS brain_bridge_jobs; " + schema))
	fmt.Fprint(dump, schema)
	check(b, table.Write(source.Columns[:]))
	for i := range rows {
		row, expiry := sampleRow(i, state), ""
		if row.ExpiresAt != 0 {
			expiry = row.ExpiresAt.String()
		}
		cells := []string{row.ID, fmt.Sprint(row.Priority), row.Op, row.Payload, string(state), string(row.Owner), expiry,
			string(row.Result), "", row.CreatedAt.String(), row.UpdatedAt.String()}
		check(b, table.Write(cells))
		check(b, objects.Encode(row))
		for place, cell := range cells {
			if cell == "" {
				cells[place] = "NULL"
			} else if place != source.Priority {
				cells[place] = "'" + cell + "'"
			}
		}
		statement := "INSERT INTO brain_bridge_jobs VALUES(" + strings.Join(cells, ",") + ");"
		fmt.Fprintln(dump, statement)
		must(tx.Exec(statement))
	}
	check(b, tx.Commit())
}
