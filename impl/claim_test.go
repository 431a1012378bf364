package impl_test

import (
	"fmt"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"bridgecheck/impl/brain"
	"bridgecheck/impl/store"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// migrateAgain takes the store back to schema 1, and upgrades it.
func (f *fixture) migrateAgain() {
	f.sql(`DROP VIEW bridge_open_tasks; DROP INDEX brain_tasks_by_stage; DROP INDEX brain_tasks_by_needs; DROP TABLE bridge_needs;
		ALTER TABLE brain_tasks DROP COLUMN shared_needs;
		CREATE INDEX brain_tasks_ready ON brain_tasks (workstream, value DESC) WHERE state = 'FREE' AND waiting = 0;
		PRAGMA user_version = 1`)
	must(f, store.Migrate(f.conn))
	must(f, f.db.Read(brain.CheckChain))
}

func TestClaimCostIsFlat(t *testing.T) {
	for _, crowd := range crowds {
		if crowd.name == "better-need-own-capability" { // These tasks share nothing.
			continue
		}
		for name, then := range map[string]func(*fixture){"new": func(*fixture) {}, "migrated": (*fixture).migrateAgain} {
			t.Run(crowd.name+"/"+name, func(t *testing.T) {
				// A claim may read as many tasks as the square root of their number, so this allows more than wantFlat does.
				const tasks = 3000
				pages := pagesRead(t, func(f *fixture) { f.fillCrowd(crowd.flags, tasks); then(f) }, func(f *fixture) {
					f.run("claim --agent new", "register-agent idle --workstream w --role r --type t --capabilities []", "claim --agent idle")
				})
				if t.Log(pages); pages > 700 {
					t.Errorf("two claims among %d tasks read %d pages", tasks, pages)
				}
			})
		}
	}
}

// A simulated run has a handful of tasks. Here there are enough for groups to form, with tasks outside them.
func TestClaimsAmongManyTasksAreTheModels(t *testing.T) {
	for seed := range uint64(4) {
		r, f := rand.New(rand.NewPCG(seed, 1)), inMemory(t)
		var m model.Model
		state := protocol.NewState()
		state.Writer = protocol.HostBridge
		run := func(format string, args ...any) protocol.Result {
			line, now := fmt.Sprintf(format, args...), protocol.Time(f.now.Unix())
			state.Jobs, state.Receipts = nil, nil // The queue's history only slows the model down.
			m.Step(&state, now, &protocol.Enqueue{ID: "job", Op: protocol.OpBrain, Payload: payload(line)})
			lease := m.Step(&state, now, &protocol.Poll{Worker: "w", Writer: state.Writer}).Lease
			want := m.Step(&state, now, &protocol.Execute{Fence: lease.Fence}).Receipt
			var got protocol.Receipt
			must(t, f.db.Write(func(tx *store.Tx) error { got = brain.Run(tx, now, "job", strings.Fields(line)); return nil }))
			if got.Code != want.Code || !reflect.DeepEqual(got.Result, want.Result) {
				t.Fatalf("seed %d: %s\n got %+v\nwant %+v", seed, line, got, *want)
			}
			return got.Result
		}
		// Low numbers are common and high ones rare. A NUL and a quote test that SQL and Go spell a need alike.
		some := func(most int) string {
			var names []string
			for range r.IntN(most + 1) {
				names = append(names, fmt.Sprintf("n\x00\"é%d", r.IntN(1+r.IntN(1+r.IntN(12)))))
			}
			return protocol.SetOf(names...).String()
		}
		const agents = 8
		for i := range agents {
			run("register-agent a%d --workstream w --role r --type t --capabilities %s", i, some(4))
			run("add-claim f%d --agent a0 --statement s", i)
		}
		for i := range 900 {
			switch r.IntN(12) {
			default:
				run(`ensure-task t%d --workstream w --success s --value %d --requires %s --writes %s --guards ["f%d"]`, i, r.IntN(5), some(3), some(3), r.IntN(agents))
			case 0, 1, 2, 3:
				agent := r.IntN(agents)
				if held := run("claim --agent a%d --lease-seconds %d", agent, 1+r.IntN(200)); held.Task != "" && r.IntN(2) == 0 {
					run("commit --agent a%d --task %s --lease-generation %d --expected-workstream-generation %d --result r",
						agent, held.Task, held.LeaseGeneration, held.WorkstreamGeneration)
				}
			case 4:
				run(`migrate-task-invariants t%d --guards ["f%d"]`, r.IntN(i+1), r.IntN(agents))
			case 5:
				run("recover-stale")
			}
			if f.now = f.now.Add(time.Second); i%150 == 149 {
				run("invalidate-claim f%d --agent a0 --reason r", i/150)
			}
			if i == 500 {
				f.migrateAgain()
			}
		}
		must(t, f.db.Read(brain.CheckChain))
	}
}

func TestATaskCannotBeHiddenUnderAnothersNeed(t *testing.T) {
	f := inMemory(t)
	f.fillCrowd(`--value 9 --requires ["gpu"] --writes ["r%d"]`, 20)
	for _, list := range []string{"(SELECT max(shared_needs) FROM brain_tasks)", "x'00'", "'c677075 ' || char(255)"} {
		f.sql(`UPDATE brain_tasks SET shared_needs = ` + list + ` WHERE id = 'ready'`)
		f.try("claim --agent new") // It must end, whatever it finds.
		if receipt := f.try("verify-chain"); !strings.Contains(receipt.Message, `brain_tasks "ready"`) {
			t.Errorf("%s: got %+v", list, receipt)
		}
	}
}

func TestAHoldersReceiptsLeaveOutTheTasksText(t *testing.T) {
	f := inMemory(t)
	text := strings.Repeat("x", 10_000)
	const lease = " --agent a --task t --lease-generation 1 "
	f.run("register-agent a --workstream w --role r --type t --capabilities []", "ensure-task t --workstream w --value 1 --success "+text, "claim --agent a")
	must(t, f.Qualify(protocol.Qualify{Command: protocol.CmdCheckpoint, Evidence: "e"}))
	f.sql(`DELETE FROM bridge_receipts`)
	f.run("renew-lease"+lease+"--seconds 9000", "checkpoint"+lease+"--note "+text)
	f.try("commit" + lease + "--result r --expected-workstream-generation 0")
	f.run("commit" + lease + "--result r --expected-workstream-generation 2")
	if got := f.dump(`SELECT count(*) FROM bridge_receipts WHERE length(result) < 200`); got != "4" {
		t.Errorf("only %s of 4 receipts are small", got)
	}
}
