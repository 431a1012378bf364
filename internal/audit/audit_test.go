package audit

import (
	"database/sql"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"bridgecheck/impl"
	"bridgecheck/impl/store"
	"bridgecheck/internal/audit/source"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/reports"
)

func TestViolations(t *testing.T) {
	const active = "'2027-01-02 12:05:01'"
	complete := []string{"state", "'COMPLETE'", "result_json", "'{}'"}
	for _, c := range []struct{ rows, property, message string }{
		{lease("a", "w", active) + lease("b", "v", active) + lease("c", "w", "'2027-01-02T13:06:00+01:00'"), "single-flight", `worker "w" has active leases on both "a" and "c"`},
		{lease("a", "w", active) + lease("b", "w", "'2027-01-02 12:05:00'"), "", ""},
		{insert("a", append(complete, "payload_json", `'{"args":["boot"],"timeout":60}'`)...), "invalid-never-runs", `"a" is COMPLETE, but dispatch must refuse it with UNKNOWN_COMMAND`},
		{insert("a", append(complete, "payload_json", `'{"args":["checkpoint"],"timeout":60}'`)...), "", ""}, // An earlier writer may have run it.
		{insert("a", "state", "'COMPLETE'"), "consistent-rows", `"a" is COMPLETE but has no result`},
		{insert("a", "state", "'RUNNING'"), "consistent-rows", "not a state"},
		{lease("a", "w", "NULL"), "consistent-rows", "no expiry"},
		{lease("a", "w", "'soon'"), readableTimes, `"a" has lease_expires_at "soon"`},
		{insert("a", "created_at", "'2027-01-02'"), readableTimes, `created_at "2027-01-02"`}, // The driver would parse it.
		{insert("a", "updated_at", "1798891200"), readableTimes, "updated_at 1798891200"},
		{lease("a", "w", "1798891560000") + lease("b", "w", "1798891560999"), "single-flight", `both "a" and "b"`},
		{lease("a", "w", "1798891560000") + lease("b", "v", active), readableTimes, `"a" has lease_expires_at 1798891560000, which is in Unix milliseconds`},
		{lease("a", "w", "180"), readableTimes, "180, which is not a time"},
		{insert("a", "priority", "'5'"), soundKeys, `priority "5", which is not a number`},
		{insert("a", "priority", "NULL"), soundKeys, "priority NULL"},
		{insert("a", "priority", "9e999"), "", ""},
		{insert("a") + insert("a"), soundKeys, `row 2 uses the ID "a" again`},
		{insert(""), soundKeys, `row 1 has the ID ""`},
		{insert("a", "id", "7"), soundKeys, "row 1 has the ID 7"},
	} {
		for _, path := range []string{fileOf(t, create+c.rows), databaseOf(t, create+c.rows)} {
			run := audited(t, path)
			if c.property == "" && run.Verdict != reports.Pass || c.property != "" && (run.Verdict != reports.Violation ||
				len(run.Failures) != 1 || run.Failures[0].Property != c.property || !strings.Contains(run.Failures[0].Message, c.message)) {
				t.Errorf("%s gave %s %+v, want %q: %s", c.rows, run.Verdict, run.Failures, c.property, c.message)
			}
		}
	}
}

func TestCountsStayExactAcrossChunks(t *testing.T) {
	const leases = 2*chunkRows + 1
	var dump strings.Builder
	dump.WriteString(create)
	for i := range leases {
		dump.WriteString(lease(fmt.Sprint(i), fmt.Sprint("w", i%3), "'2027-01-02 13:00:00'"))
	}
	run := audited(t, fileOf(t, dump.String()))
	if p := run.Properties[0]; p.ID != singleFlight || p.Exercised != leases || p.Violations != leases-3 || len(run.Failures) != listLimit {
		t.Errorf("got %+v, with %d listed", p, len(run.Failures))
	}
	says(t, topic(run, "Active leases"), "Of 4,097, 500 are listed")
}

func TestItClaimsOnlyWhatRowsShow(t *testing.T) {
	var got []string
	for _, p := range audited(t, "testdata/stuck.sql").Properties {
		got = append(got, fmt.Sprint(p.ID, p.Rules))
		if slices.ContainsFunc(properties.All(properties.Strict), func(whole properties.Invariant) bool { return whole.Promise == p.Promise }) {
			t.Errorf("%s promises all that it does in the simulator, which has a history", p.ID)
		}
	}
	want := []string{"single-flight[L2]", "invalid-never-runs[D1 D2 D3 D4 D6]", "consistent-rows[Q3]", "readable-times[T1]", "ids-and-priorities[Q2]"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestNoRowIsNoPass(t *testing.T) {
	for _, content := range []string{header, create, `{"columns":["` + strings.ReplaceAll(strings.TrimSpace(header), ",", `","`) + `"],"rows":[]}`} {
		if run := audited(t, fileOf(t, content)); run.Verdict != reports.Inconclusive {
			t.Errorf("%s gave %s", content, run.Verdict)
		}
	}
}

func TestExplanations(t *testing.T) {
	run := audited(t, "testdata/stuck.sql")
	says(t, topic(run, "Why jobs wait"), "6 READY, 1 LEASED", "No worker seems to be polling", `"commit-2"`)
	for i, alert := range []string{"no worker seems to be polling", "1 expired lease must be reconciled", "1 unknown outcome must be reconciled", ""} {
		if got := run.Findings[i].Alert; got != alert {
			t.Errorf("finding %d has the alert %q, want %q", i, got, alert)
		}
	}
	says(t, topic(run, "What runs next"), `"early" (status), when`, `starting with "note"`)
	says(t, topic(run, "The line"), `1. "late" (status) is held by the older commit "commit-2"`, `"grab" (claim) is held by its agent's registration "join"`)
	says(t, topic(run, "Expired leases"), `"commit-1"`)
	says(t, topic(run, "Unknown outcomes"), `"lost"`)
	says(t, topic(run, "Over the cap"), `"late"`)
	says(t, topic(run, "Row order"), `whether "commit-2" (commit) holds "late"`, "may depend")
	says(t, topic(run, "Assumed"), "val_native", "first nine")

	// One second before its lease expires, the first commit still holds every admission job.
	run = must(File(t.Context(), "testdata/stuck.sql", now-121))
	says(t, topic(run, "Why jobs wait"), `The commit "commit-1", which is LEASED, holds 4 later admission jobs`)
	says(t, topic(run, "What runs next"), `"commit-2" (commit), when`)
	says(t, topic(run, "Row order"), "no job's place or hold depends")

	host := "CREATE TABLE brain_control_plane_authority_v1 (epoch, writer); INSERT INTO brain_control_plane_authority_v1 VALUES (3, 'host_bridge'), (2, 'val_native');"
	says(t, topic(audited(t, fileOf(t, fixture("stuck.sql")+host)), "What runs next"), `"note" (checkpoint), when a free worker polls for host_bridge`)

	run = audited(t, fileOf(t, create+insert("r", "payload_json", `'{"args":["recover-stale"],"timeout":1}'`)+
		insert("z", "priority", "1e9", "created_at", "'2027-01-02 11:00:00'")+insert("a", "priority", "1e18")+insert("b", "priority", "1e19")+insert("c")))
	says(t, topic(run, "The line"), `behind "r", since recovery goes first`, `behind "z", which is older`, `behind "a", which ties`, `behind "b", which has a higher priority`)
}

func TestTheTablesAroundTheQueue(t *testing.T) {
	const active, expired = "'2027-01-02 12:06:00'", "'2027-01-02 12:04:00'"
	restored := insert("old", "state", "'FAILED'", "error_json", `'{"code":"`+string(protocol.CodeRestored)+`"}'`)
	run := audited(t, fileOf(t, create+lease("a", "w", active)+lease("b", "w", active)+lease("no", "v", expired)+lease("idle", "u", expired)+restored+`
		CREATE TABLE bridge_receipts (job_id, code); INSERT INTO bridge_receipts VALUES ('no', 'STALE');
		CREATE TABLE bridge_workers (id, writer, instance, polled_at);
		INSERT INTO bridge_workers VALUES ('u', 'val_native', '', 1), ('w', 'val_native', '', `+fmt.Sprint(int64(now))+`), ('v', 'val_native', '', 2);
		CREATE TABLE agent_fabric_execution_heartbeats (instance_id, brain_agent_id, state, expires_at);
		INSERT INTO agent_fabric_execution_heartbeats VALUES ('i', 'ann', 'RUNNING', 'soon');`))
	says(t, topic(run, "No job waits"), "The executor is INCONSISTENT", `was by "w"`)
	says(t, topic(run, "Expired leases"), "the Brain refused it with STALE", "no receipt, so it took no effect")
	says(t, topic(run, "Unknown outcomes"), "may have run in the history that the restore lost")
	says(t, fmt.Sprint(run.Failures), `the heartbeat of instance "i" has expires_at "soon"`)
}

func TestExpiredTaskLeasesAreListed(t *testing.T) {
	script := create + insert("a") + fmt.Sprintf(`CREATE TABLE brain_tasks (id, state, holder, lease_expires_at);
		INSERT INTO brain_tasks VALUES ('lost', 'LEASED', 'gone', %d), ('kept', 'LEASED', 'alive', %[1]d + 1), ('free', 'FREE', '', 0);`, int64(now))
	says(t, topic(audited(t, databaseOf(t, script)), "Expired task leases"), "have 1 task,", `"lost" is held by "gone", whose lease expired at 2027-01-02 12:05:00`)
	says(t, strings.Join(audited(t, databaseOf(t, create+insert("a"))).NotChecked, "\n"), "task leases, durability: the file lacks the tables")
}

func TestCapacityClaimsOnlyWhatWasRead(t *testing.T) {
	const beats = "CREATE TABLE agent_fabric_execution_heartbeats (instance_id, brain_agent_id, state, expires_at);"
	const live = "INSERT INTO agent_fabric_execution_heartbeats VALUES ('i', 'bo', 'RUNNING', 1798891560000);"
	agents := func(column, value string) string {
		return "CREATE TABLE brain_agents (id, " + column + "); INSERT INTO brain_agents VALUES ('ann', " + value + ");"
	}
	for _, c := range []struct{ tables, capacity, unread string }{
		{beats, "Unknown: 0 live instances (H4). The table brain_agents is absent", ""},
		{beats + agents("last_seen", "1798891440"), "Unknown: ", "brain_agents, which could not be read: it has no column seen_at"},
		{beats + live + agents("seen_at", "'today'"), "At least 1 agent: 1 live instance", `seen_at "today" is not a time`},
		{beats + live + agents("seen_at", "'2027-01-02 12:04:00'"), "2 agents: ", ""},
		{beats + agents("seen_at", "1798800000000"), "0 agents: ", ""},
	} {
		run := audited(t, fileOf(t, create+insert("a")+c.tables))
		if got := topic(run, "Capacity"); !strings.HasPrefix(got, c.capacity) || run.Verdict != reports.Pass {
			t.Errorf("%s gave %s and %q, want %q", c.tables, run.Verdict, got, c.capacity)
		}
		says(t, fmt.Sprint(run.NotChecked), c.unread)
	}
}

func TestRowidsDecideTheBarrier(t *testing.T) {
	commit := insert("c", "payload_json", `'{"args":["commit"],"timeout":1}'`)
	numbered := func(row, rowid string) string {
		return strings.Replace(row, " VALUES(", "(rowid,"+strings.TrimSpace(header)+") VALUES("+rowid+",", 1)
	}
	run := audited(t, fileOf(t, create+numbered(commit, "9")+numbered(insert("a"), "3")))
	if says(t, topic(run, "What runs next"), `"a"`); topic(run, "Row order") != "" {
		t.Error("a dump with rowids was taken for one without")
	}
	run = audited(t, databaseOf(t, strings.Replace(create, ");", ", PRIMARY KEY (id)) WITHOUT ROWID;", 1)+commit+insert("d", "priority", "1")))
	says(t, topic(run, "Row order"), `whether "c" (commit) holds "d"`)
	run = audited(t, fileOf(t, "rowid,"+header+`9,c,0,brain,"{""args"":[""commit""],""timeout"":1}",READY,,,,,2027-01-02 12:00:00,2027-01-02 12:00:00`+
		"\n3,"+csvLine("a", "0", "2027-01-02 12:00:00")))
	says(t, topic(run, "What runs next"), `"a"`)
}

// An audit drops payloads and renames agents. The model must not be able to tell.
func TestTheLineIsTheModels(t *testing.T) {
	payloads := []string{status, "{bad", `{"path":"/brain/JOIN_PROTOCOL.md"}`}
	for _, args := range []string{`"commit","x"`, `"recover-stale"`, `"checkpoint"`, `"register-agent","a"`, `"register-agent","b"`, `"register-agent"`,
		`"claim","--agent","a"`, `"claim","--agent=b"`, `"claim","--agent","c"`, `"claim"`} {
		payloads = append(payloads, `{"args":[`+args+`],"timeout":5}`)
	}
	for seed := range uint64(200) {
		random := rand.New(rand.NewPCG(seed, 0))
		state := protocol.NewState()
		for i, id := range random.Perm(20) {
			job := protocol.Job{Seq: int64(i + 1), Row: protocol.Row{
				ID: fmt.Sprint(id), Priority: protocol.Priority(random.IntN(3) * 9e8), Op: protocol.OpBrain, Payload: payloads[random.IntN(len(payloads))],
				State: protocol.Ready, CreatedAt: now - protocol.Time(random.IntN(3)), UpdatedAt: now,
			}}
			if n := random.IntN(10); n == 0 {
				job.Op = protocol.OpReadText
			} else if n < 3 {
				job.State, job.Owner, job.ExpiresAt = protocol.Leased, protocol.Text(job.ID), now+protocol.Time(n-1)
			}
			state.Jobs = append(state.Jobs, job)
		}
		var got []string
		run := audited(t, fileOf(t, string(must(json.Marshal(state.Jobs)))))
		for _, item := range strings.Split(topic(run, "The line"), "\n")[1:] {
			_, code, _ := strings.Cut(item, "reject it with ")
			got = append(got, fmt.Sprint(strings.Fields(item)[1], strings.Contains(item, "(S3)"), strings.Contains(item, "(S4)"), code))
		}
		var m model.Model
		var want []string
		for i := range state.Jobs {
			if job := &state.Jobs[i]; job.ExpiresAt == now {
				job.State = protocol.Failed
			}
		}
		for _, place := range m.Line(&state) {
			want = append(want, fmt.Sprint(name(place.Job.ID), place.Rule == "S3", place.Rule == "S4", string(m.Dispatch(state.Control, place.Job))))
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Fatalf("seed %d:\n%s", seed, diff)
		}
	}
}

func TestARunningBridge(t *testing.T) {
	path := filepath.Join(t.TempDir(), "what? 100% #1.db")
	db := must(store.Open(path))
	at := now - 200
	bridge := impl.New(db, func() time.Time { return time.Unix(int64(at), 0) })
	for id, args := range map[string]string{"a": `"register-agent","ann","--workstream=w","--role=r","--type=CHAT","--capabilities=[]"`, "b": `"checkpoint"`} {
		check(t, bridge.Enqueue(protocol.Enqueue{ID: id, Op: protocol.OpBrain, Payload: `{"args":[` + args + `],"timeout":60}`}))
	}
	must(bridge.Execute(must(bridge.Poll(protocol.Poll{Worker: "w", Writer: protocol.ValNative})).Lease.Fence))
	check(t, bridge.Qualify(protocol.Qualify{Command: protocol.CmdCheckpoint, Evidence: "e"}))
	check(t, bridge.Beat(protocol.Beat{Instance: "i", Agent: "bo", State: protocol.Running}))
	at = now - 1
	must(bridge.Poll(protocol.Poll{Worker: "host", Writer: protocol.HostBridge}))

	live := audited(t, path) // All of it is still in the WAL.
	says(t, topic(live, "Why jobs wait"), "The executor is DOWN", `Worker "host" polled for "host_bridge"`)
	says(t, live.Findings[0].Alert, "the executor is down")
	says(t, topic(live, "What runs next"), `"b" (checkpoint)`)
	says(t, topic(live, "Expired leases"), "it took effect, so do not retry")
	says(t, topic(live, "Capacity"), "2 agents:", `instance "i"`)
	says(t, topic(live, "Durability"), "UNKNOWN: the Brain is at generation 1")
	if live.Verdict != reports.Pass {
		t.Errorf("got %s: %+v", live.Verdict, live.Failures)
	}

	check(t, db.Close())
	before, files := must(os.ReadFile(path)), len(must(os.ReadDir(filepath.Dir(path))))
	if diff := cmp.Diff(live.Findings, audited(t, path).Findings); diff != "" {
		t.Errorf("at rest:\n%s", diff)
	}
	if string(before) != string(must(os.ReadFile(path))) || files != len(must(os.ReadDir(filepath.Dir(path)))) {
		t.Error("the audit changed the database, or left a file beside it")
	}
}

func TestADatabaseAtRestMustStaySo(t *testing.T) {
	path := databaseOf(t, "PRAGMA journal_mode = WAL;"+create+insert("a"))
	in := must(source.Open(t.Context(), path))
	check(t, os.Chtimes(path, time.Time{}, time.Unix(1, 0)))
	says(t, fmt.Sprint(in.Close()), "changed it during the audit")
}

// A writer keeps the authority and the queue in step, so an audit that reads them at different moments sees them differ.
func TestOneSnapshot(t *testing.T) {
	path := databaseOf(t, "PRAGMA journal_mode = WAL;"+create+insert("val_native")+
		"CREATE TABLE brain_control_plane_authority_v1 (epoch, writer); INSERT INTO brain_control_plane_authority_v1 VALUES (2, 'val_native');")
	writer := must(sql.Open("sqlite", path+"?_sync=0&_busy_timeout=10000"))
	defer writer.Close()
	flip := func() error {
		_, err := writer.Exec(`BEGIN IMMEDIATE; UPDATE brain_control_plane_authority_v1 SET writer = iif(writer = 'val_native', 'host_bridge', 'val_native');
			UPDATE brain_bridge_jobs SET id = (SELECT writer FROM brain_control_plane_authority_v1); COMMIT`)
		return err
	}
	check(t, flip())
	in := must(source.Open(t.Context(), path))
	defer in.Close()
	q := newQueue(now)
	check(t, q.readSurroundings(in))
	check(t, flip())
	check(t, q.readJobs(t.Context(), in))
	if id := q.open[0][0].id; id != string(q.state.Writer) || id != "host_bridge" {
		t.Errorf("the writer was read as %s, and the job as %s", q.state.Writer, id)
	}
}
