package valtown_test

import (
	"strings"
	"testing"
)

func TestATraceFoldsARepeatedSchemaBatch(t *testing.T) {
	t.Parallel()
	_, text := check(t, write(t, "val.ts", `import { sqlite } from "https://esm.town/v/std/sqlite/main.ts";
		export { adapter } from "./racy.ts";
		await sqlite.batch([
			"-- The settings.\nCREATE TABLE IF NOT EXISTS settings (name UNIQUE, starts DEFAULT 0)",
			"INSERT OR IGNORE INTO settings (name) VALUES ('epoch')",
			"UPDATE settings SET starts = starts + 1",
		]);`, "racy.ts", read(t, "examples/racy.ts"), "bridge.ts", read(t, "examples/bridge.ts")), false, 200)
	folded := strings.Count(text, "the schema batch again (left out: 2 of its 3 statements")
	if folded < 2 || strings.Count(text, "UPDATE settings SET starts = starts + 1 => 1 changed") != folded {
		t.Errorf("want a folded batch for each process, with the statement that changed a row:\n%s", text)
	}
	if strings.Contains(text, "CREATE TABLE") || strings.Contains(text, "INSERT OR IGNORE") || !strings.Contains(text, "WHERE NOT active) => 0 changed") {
		t.Errorf("want the rest of the schema left out, and the poll's own batch whole:\n%s", text)
	}
}
