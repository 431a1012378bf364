package valtown_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestStdSqliteBehavesAsTheRealLibsqlClient(t *testing.T) {
	t.Parallel()
	modules, _ := filepath.Abs("../../.tools/node_modules")
	cases, _ := filepath.Abs("testdata/libsql")
	if _, err := os.Stat(filepath.Join(modules, "@libsql/client")); err != nil {
		t.Skip("this test needs @libsql/client in .tools, where .ci/run installs it")
	}
	_, _ = subject(t, "examples/bridge.ts", false) // This skips the test if there is no Deno.
	var stderr strings.Builder
	reference := exec.CommandContext(t.Context(), "deno", "run", "--allow-read", "--allow-env", "--allow-sys", "--allow-ffi", "--no-config", "--no-remote",
		filepath.Join(cases, "reference.ts"), modules)
	reference.Dir, reference.Stderr = t.TempDir(), &stderr
	want, err := reference.Output()
	var lines []string
	if err != nil || json.Unmarshal(want, &lines) != nil || len(lines) < 100 {
		t.Fatalf("the real client gave %d outcomes: %v\n%s", len(lines), err, &stderr)
	}
	// Both clients create the same table, so this also shows that their databases are two.
	err = probe(t, valThat(t, "val.ts", `import scoped from "https://esm.town/v/std/sqlite/main.ts";
		import account from "https://esm.town/v/std/sqlite/global.ts";
		import { LibsqlError } from "npm:@libsql/client@0.18.0";
		import { observe } from "./libsql/cases.ts";
		const got = await observe({ scoped, account, LibsqlError }), want = `+string(want)+`;
		const differences = want.flatMap((line, i) => line === got[i] ? [] : ["case " + i + "\n got  " + got[i] + "\n want " + line]);
		if (differences.length > 0) throw new Error(differences.length + " differences\n" + differences.join("\n"));`,
		"libsql/cases.ts", read(t, filepath.Join(cases, "cases.ts"))))
	if err != nil {
		t.Error(err)
	}
}

// The server is not on npm, so these answers are read from its source.
func TestWhatLibsqlsServerRefuses(t *testing.T) {
	t.Parallel()
	err := probe(t, valThat(t, "val.ts", `import sqlite from "https://esm.town/v/std/sqlite/main.ts";
		for (const [code, sql, args] of [
			["SQL_NO_STATEMENT", "-- nothing\n;"],
			["SQL_MANY_STATEMENTS", "SELECT 1; SELECT 2"],
			["SQL_PARSE_ERROR", "SELEC 1"],
			["SQL_PARSE_ERROR", "VACUUM"],
			["SQL_PARSE_ERROR", "analyze"],
			["SQL_PARSE_ERROR", "CREATE TEMP TABLE t (a)"],
			["SQL_PARSE_ERROR", "PRAGMA main.journal_mode = WAL"],
			["SQL_PARSE_ERROR", "PRAGMA optimize"],
			["accepted", "PRAGMA foreign_keys = ON"],
			["SQL_INPUT_ERROR", "SELECT missing"],
			["ARGS_INVALID", "SELECT ?"],
			["ARGS_INVALID", "SELECT ?", [1, 2]],
			["ARGS_INVALID", "SELECT ?", { a: 1 }],
			["ARGS_INVALID", "SELECT :a", [1]],
			["ARGS_INVALID", "SELECT :a", { b: 1 }],
			["ARGS_INVALID", "SELECT :a", { a: 1, unused: 2 }],
		]) expect([sql, await sqlite.execute(sql, args).then(() => "accepted", (error) => error.code)], [sql, code]);
		expect(await sqlite.execute("SELECT missing").catch((error) => error.message), "SQL_INPUT_ERROR: SQL input error: no such column: missing (at offset 7)");
		expect((await sqlite.batch(Array(501).fill("SELECT 1"))).length, 501);`))
	if err != nil {
		t.Error(err)
	}
}

func TestEachNameOfTheClientReachesItsDatabase(t *testing.T) {
	t.Parallel()
	err := probe(t, valThat(t, "val.ts", `import scoped from "https://esm.town/v/std/db/main.ts";
		import { sqlite as account } from "https://esm.town/v/std/sqlite";
		import { sqlite as second } from "https://esm.town/v/std/sqlite2";
		import { sqlite as fork } from "https://esm.town/v/stevekrouse/sqlite?v=13";
		await scoped.execute("CREATE TABLE t AS SELECT 'val' AS owner");
		await account.execute("CREATE TABLE t AS SELECT 'account' AS owner");
		const rows = await Promise.all([scoped, account, second, fork].map(async (db) => (await db.execute("SELECT * FROM t")).rows[0]));
		expect(rows, [{ owner: "val" }, ["account"], { owner: "account" }, { owner: "account" }]);
		expect(import.meta.url, "https://esm.town/v/me/val/val.ts");`))
	if err != nil {
		t.Error(err)
	}
}

func TestWhatIsNotSimulatedStopsTheCheck(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{
		`await sqlite.transaction().catch(() => {});`:                  "sqlite.transaction() is not simulated",
		`await sqlite.execute("CREATE TABLE brain_bridge_jobs (id)");`: "both the main and the global database have brain_bridge_jobs",
	} {
		wantError(t, probe(t, valThat(t, "val.ts", `import { sqlite } from "https://esm.town/v/std/sqlite2";`+code)), want)
	}
}

// The account-wide client sends a Date as ISO text, which sorts after every number, so these leases would never expire.
func TestALeaseThatADateKeepsAliveIsCaught(t *testing.T) {
	t.Parallel()
	main := strings.NewReplacer("now = new Date().toISOString()", "now = Date.now()", "180_000).toISOString()", "180_000)",
		"worker, new Date().toISOString()]", "worker, Date.now()]").Replace(read(t, "examples/http/main.ts"))
	run, text := check(t, write(t, "adapter.ts", read(t, "examples/http/adapter.ts"), "main.ts", main), false, 200, "expiry-sweep")
	if len(run.Failures) != 1 || run.Failures[0].Property != "expiry-sweep" {
		t.Error(text)
	}
}
