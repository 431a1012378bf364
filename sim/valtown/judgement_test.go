package valtown_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"bridgecheck/reports"
)

// These tests are of the judgement: it must pass every sound val, and no other.

var soundSeeds = flag.Int64("seeds", 100, "how many seeds each sound val runs")

// patched returns bridge.ts with each text replaced by the next.
func patched(t *testing.T, edits ...string) string {
	source := read(t, "examples/bridge.ts")
	for i := 0; i < len(edits); i += 2 {
		if !strings.Contains(source, edits[i]) {
			t.Fatalf("bridge.ts no longer has %q", edits[i])
		}
		source = strings.ReplaceAll(source, edits[i], edits[i+1])
	}
	return write(t, "val.ts", source)
}

func read(t *testing.T, file string) string {
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func TestTheSoundExamplesPass(t *testing.T) {
	t.Parallel()
	for _, example := range []struct {
		file   string
		strict bool
	}{{"bridge.ts", false}, {"bridge.ts", true}, {"http/adapter.ts", false}} {
		t.Run(fmt.Sprintf("%+v", example), func(t *testing.T) {
			t.Parallel()
			if run, text := check(t, "examples/"+example.file, example.strict, *soundSeeds); run.Verdict != reports.Pass {
				t.Error(text)
			}
		})
	}
}

func TestTheRacyExampleIsCaught(t *testing.T) {
	t.Parallel()
	run, text := check(t, "examples/racy.ts", false, 200)
	if len(run.Failures) != 1 || run.Failures[0].Property != "single-flight" || run.Failures[0].Steps != 5 ||
		strings.Count(text, "WHERE worker = 'w1' AND active => [0]") != 2 {
		t.Errorf("want two polls that each find the worker free:\n%s", text)
	}
	if _, breaking, _ := strings.Cut(text, "resume -> leased"); !strings.Contains(breaking, "RETURNING") {
		t.Errorf("the breaking step lacks the end of its statement:\n%s", text)
	}
}

const (
	batch   = "const [, held, taken] = await sqlite.batch([\n    SWEEP,"
	take    = "{ sql: `${TAKE} AND (${HELD}) = 0 ${TAKEN}`, args: { worker, instance } },"
	answer  = "return answer(request, Number(held.rows[0].held), taken.rows[0]);"
	fence   = "AND state = 'LEASED' AND ${ACTIVE} AND lease_owner = :worker_id"
	ranking = "ORDER BY command IS 'recover-stale' DESC, min(priority, 1000000000) DESC, created, id"
	stored  = `rowsAffected === 1 ? "ok" : "refused"`
)

// unguarded leaves the table's own triggers out, so that they do not hide a bug.
func unguarded(edits ...string) []string {
	return append(edits, "sqlite.batch(SCHEMA,", `sqlite.batch(SCHEMA.filter((sql) => !sql.includes("guard_")),`)
}

// Each settles some of our choices another way, which --strict must notice and the default must not.
var sound = map[string][]string{
	"a lease is active at equality":  {"0) > unixepoch()", "0) >= unixepoch()"},
	"several rejections in one poll": {answer, `if (taken.rows[0]?.state === "FAILED") return poll(request);` + answer},
	"holds behind READY jobs only": {"FROM open_jobs first\n    WHERE first.command", "FROM open_jobs first CROSS JOIN brain_bridge_jobs r USING (seq) WHERE r.state = 'READY' AND (first.command",
		"first.agent = job.agent))", "first.agent = job.agent)))"},
	"other codes and another shape":        {"INVALID_PAYLOAD", "E_JSON", "UNKNOWN_COMMAND", "E_COMMAND", "INVALID_ARGUMENTS", "E_ARGS", "json_object('code',", "json_object('error',"},
	"a sweep of its own, and then no more": {batch, `if ((await sqlite.execute(SWEEP)).rowsAffected) return { outcome: "empty" };` + "const [held, taken] = await sqlite.batch(["},
	"the time is read before the request": {"AND ${ACTIVE} AND lease_owner", "AND unixepoch(lease_expires_at) > ${Date.now() / 1000} AND lease_owner",
		"`${TAKE} AND", "`${TAKE.replace(\"'now', '+180\", `'${new Date().toISOString()}', '+180`)} AND"},
	"recovery only breaks ties, and no by throwing": {ranking, "ORDER BY min(priority, 1000000000) DESC, command IS 'recover-stale' DESC, created, id",
		"if (!job) return", `if (held > 1) throw new Error("duplicate"); if (!job) return`, "return { outcome: rowsAffected", `if (!rowsAffected) throw new Error("no"); return { outcome: rowsAffected`},
	"a job is leased before it is dispatched, and an ended one loses its lease columns": unguarded(
		"iif(refusal IS NULL, 'LEASED', 'FAILED')", "'LEASED'", "iif(refusal IS NULL, :worker, lease_owner)", ":worker",
		"iif(refusal IS NULL, datetime('now', '+180 seconds'), lease_expires_at)", "datetime('now', '+180 seconds')",
		"RETURNING id,", "RETURNING error_json, id,", "SET state = :state,", "SET lease_owner = NULL, lease_expires_at = NULL, state = :state,",
		"SET state = 'FAILED',", "SET lease_owner = NULL, lease_expires_at = NULL, state = 'FAILED',",
		answer, "if (taken.rows[0]?.error_json) { await sqlite.execute({ sql: `UPDATE brain_bridge_jobs SET state = 'FAILED' WHERE id = ? AND state = 'LEASED'`, "+
			`args: [taken.rows[0].id] }); throw new Error("bad job"); }`+answer),
	"an index forbids duplicates, and a repeated result is acknowledged": {"  // S1 to S5.", "`CREATE UNIQUE INDEX one ON brain_bridge_jobs (lease_owner) WHERE state = 'LEASED'`,",
		stored, "rowsAffected || (await sqlite.execute({ sql: `SELECT 1 FROM brain_bridge_jobs WHERE id = ? AND lease_owner = ? AND state = ? " +
			"AND ? IN (result_json, error_json)`, args: [lease.job_id, lease.worker_id, state, body] })).rows.length ? 'ok' : 'refused'"},
}

func TestSoundValsRaiseNoAlarm(t *testing.T) {
	t.Parallel()
	for name, edits := range sound {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			file := patched(t, edits...)
			if run, text := check(t, file, false, *soundSeeds); run.Verdict != reports.Pass {
				t.Error(text)
			}
			if run, text := check(t, file, true, 500); run.Verdict != reports.Violation {
				t.Errorf("--strict saw no difference:\n%s", text)
			}
		})
	}
}

var planted = []struct {
	name, caughtBy string
	edits          []string
}{
	{"no single flight", "single-flight", []string{" AND (${HELD}) = 0", " AND (${HELD}) < 2"}},
	{"duplicates fail open", "single-flight", []string{" AND (${HELD}) = 0", " AND (${HELD}) != 1"}},
	{"a busy worker gets its lease again", "no-redelivery", []string{answer, "return answer(request, 0, taken.rows[0] ?? (await sqlite.execute({ " +
		"sql: `SELECT * FROM brain_bridge_jobs WHERE state = 'LEASED' AND lease_owner = ?`, args: [worker] })).rows[0]);"}},
	{"expiry requeues", "no-redelivery", unguarded("SET state = 'FAILED', updated_at", "SET state = 'READY', updated_at")},
	{"no sweep", "expiry-sweep", []string{"FROM leases WHERE NOT active", "FROM leases WHERE 0"}},
	{"expiry has another code", "expiry-sweep", []string{"TRANSPORT_LEASE_EXPIRED_OUTCOME_UNKNOWN", "TIMEOUT"}},
	{"ISO times are compared as text", "expiry-sweep", []string{"ifnull(unixepoch(lease_expires_at), 0) > unixepoch()", "lease_expires_at > strftime('%FT%T')"}},
	{"a short lease", "lease-terms", []string{"+180 seconds", "+179 seconds"}},
	{"a late result", "no-queue-resurrection", []string{fence, "AND state = 'LEASED' AND lease_owner = :worker_id"}},
	{"a foreign result", "result-fence", []string{fence, "AND state = 'LEASED' AND ${ACTIVE} AND :worker_id NOT NULL"}},
	{"a second result", "terminal-final", unguarded(fence, "AND state != 'FAILED' AND ${ACTIVE} AND lease_owner = :worker_id", "SET state = :state,", "SET state = iif(state = 'LEASED', :state, state),")},
	{"the row count is ignored", "result-fence", []string{stored, `"ok"`}},
	{"a poll throws after it has leased", "no-crash", []string{"const payload_json =", `if (job.lease_attempt === 2) throw new Error("oops"); const payload_json =`}},
	{"a result throws after it is stored", "no-crash", []string{stored, `rowsAffected ? (state === "FAILED" ? body.x.y : "ok") : "refused"`}},
	{"the sweep lists, then fails by ID", "terminal-final", unguarded(batch,
		"for (const { seq } of (await sqlite.execute('SELECT seq FROM leases WHERE NOT active')).rows) "+
			"await sqlite.execute(SWEEP.replace('SELECT seq FROM leases WHERE NOT active', String(seq)).replace('retry', worker));"+
			"const [held, taken] = await sqlite.batch([")},
	{"a result tests its lease, then writes", "no-queue-resurrection", unguarded("const { rowsAffected } =",
		"if (!(await sqlite.execute({ sql: `SELECT 1 FROM brain_bridge_jobs WHERE id = :job_id "+fence+"`, args: { job_id: lease.job_id, worker_id: lease.worker_id } })).rows.length) "+
			`return { outcome: "refused" }; const { rowsAffected } =`, fence+"\n", "AND :worker_id NOT NULL\n")},
	{"a poll selects, then writes", "no-redelivery", unguarded(batch,
		"const next = (await sqlite.batch([SWEEP, 'SELECT seq FROM next_job']))[1].rows[0]?.seq ?? 0; const [held, taken] = await sqlite.batch([",
		"`${TAKE} AND", "`${TAKE.replace('(SELECT seq FROM next_job)', `(SELECT seq FROM open_jobs WHERE seq = ${next})`)} AND")},
	{"no cap", "priority-order", []string{"min(priority, 1000000000)", "priority"}},
	{"ties go by rowid", "priority-order", []string{"DESC, created, id", "DESC, created, seq"}},
	{"recovery waits its turn", "recovery-first", []string{"command IS 'recover-stale' DESC, ", ""}},
	{"the barrier ignores rowid", "commit-barrier", []string{"(first.created, first.seq) < (job.created, job.seq)", "first.created < job.created"}},
	{"no pair", "pair-selection", []string{"first.agent = job.agent", "0"}},
	{"any agent is a pair", "priority-order", []string{"first.agent = job.agent", "1"}},
	{"boot runs", "invalid-never-runs", []string{"NOT IN (${QUALIFIED},", "NOT IN ('boot', ${QUALIFIED},"}},
	{"a timeout of 120 is refused", "invalid-never-runs", []string{"BETWEEN 1 AND 120", "BETWEEN 1 AND 119"}},
	{"a poison row blocks the queue", "queue-drains", []string{"WHERE seq = (SELECT seq FROM next_job)", "WHERE seq = (SELECT seq FROM next_job JOIN open_jobs USING (seq) WHERE refusal IS NULL)"}},
	{"the payload is rewritten", "payload-identity", unguarded("SET updated_at = datetime('now'),", "SET payload_json = payload_json || ' ', updated_at = datetime('now'),")},
	{"an ID is used twice", "unique-id", unguarded("id TEXT NOT NULL UNIQUE", "id TEXT NOT NULL")},
	{"a lock in memory stands in for the database", "single-flight", []string{take, `"SELECT 1",`,
		answer, "const count = Number(held.rows[0].held); return answer(request, count, count ? undefined : " +
			"(await sqlite.execute({ sql: `${TAKE} ${TAKEN}`, args: { worker, instance } })).rows[0]);",
		`"write"), poll, result };`, `"write"), poll: (p) => lock = lock.catch(() => {}).then(() => poll(p)), result }; let lock = Promise.resolve();`}},
}

// Only the named invariant is on, so that each is shown to catch its bug whatever the generator meets first.
func TestPlantedBugsAreCaughtByDefault(t *testing.T) {
	t.Parallel()
	for _, bug := range planted {
		t.Run(bug.name, func(t *testing.T) {
			t.Parallel()
			run, text := check(t, patched(t, bug.edits...), false, 1000, bug.caughtBy)
			if len(run.Failures) != 1 || run.Failures[0].Property != bug.caughtBy || run.Failures[0].Steps > 8 || len(run.Problems) > 0 {
				t.Fatalf("want a short failure of %s:\n%s", bug.caughtBy, text)
			}
			t.Logf("seed %d, %d steps", run.Failures[0].Seed, run.Failures[0].Steps)
		})
	}
}
