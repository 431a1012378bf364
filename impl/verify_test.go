package impl_test

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"bridgecheck/impl"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// story runs every mutator, and leaves a row in each of the Brain's tables.
func (f *fixture) story() {
	for command := protocol.CmdCheckpoint; command <= protocol.LastCommand; command++ {
		must(f, f.Qualify(protocol.Qualify{Command: command, Evidence: "a test"}))
	}
	f.run(
		`register-agent a --workstream w --role r --type t --capabilities ["go"]`,
		`add-claim f1 --agent a --statement s`,
		`add-claim f2 --agent a --statement s --depends-on ["f1"]`,
		`add-claim f3 --agent a --statement s --depends-on ["f2"]`,
		`ensure-task t1 --workstream w --success s --value 1 --requires ["go"] --writes ["main"] --guards ["f1"]`,
		`ensure-task t2 --workstream w --success s --value 2 --depends-on ["t1"]`,
		`claim --agent a`,
		`renew-lease --agent a --task t1 --lease-generation 1 --seconds 2000`,
		`checkpoint --agent a --task t1 --lease-generation 1 --note half`,
		`delegate-task t3 --agent a --task t1 --lease-generation 1 --success s --value 3`,
		`claim --agent a`,
		`commit --agent a --task t3 --lease-generation 1 --expected-workstream-generation 4 --result r`,
		`claim --agent a --lease-seconds 1`,
		`supersede-task-context t2 --context new`,
		`migrate-task-invariants t2 --guards ["f3"]`,
		`invalidate-claim f2 --agent a --reason wrong`,
		`reconcile-causal-blocks`,
	)
	f.now = f.now.Add(time.Second)
	f.run("recover-stale", "verify-claim-graph", "verify-chain")
}

// tamper checks that, after the statement, the command fails and names the place.
func tamper(t *testing.T, image, sql, command, place string) {
	t.Helper()
	f := fromImage(t, image)
	f.jobs = 1000
	f.sql(sql)
	if receipt := f.try(command); receipt.Code == "" || !strings.Contains(receipt.Message, place) {
		t.Errorf("%s\n%s gave %q %q, which does not name %s", sql, command, receipt.Code, receipt.Message, place)
	}
}

func storyImage(t *testing.T) (*fixture, string) {
	conn := memoryConn(t)
	f := onConn(t, conn)
	f.story()
	image, err := conn.Image()
	must(t, err)
	return f, string(image)
}

func TestVerifyNamesThePlace(t *testing.T) {
	_, image := storyImage(t)
	for sql, place := range map[string]string{
		`UPDATE brain_workstreams SET generation = generation - 1`:                       `brain_workstreams "w" is not`, // An older image.
		`UPDATE brain_facts SET valid = 1 WHERE id = 'f2'`:                               `brain_facts "f2" is not`,      // So is this.
		`DELETE FROM brain_tasks WHERE id = 't3'`:                                        `brain_tasks "t3" is missing`,
		`INSERT INTO brain_agents VALUES ('b', 'w', 'r', 't', '[]', 0)`:                  `brain_agents "b" is a row that no event wrote`,
		`INSERT INTO brain_task_dependents VALUES ('t2', 't1')`:                          `brain_task_dependents "t2" "t1"`,
		`INSERT INTO brain_head SELECT * FROM brain_head`:                                `brain_head has 2 rows`,
		`DELETE FROM brain_events WHERE generation = 18`:                                 `event 18 is missing`,
		`DELETE FROM brain_events WHERE generation = 7`:                                  `event 7 is missing`,
		`INSERT INTO brain_events VALUES (0, 0, '', '', '', '', '')`:                     `event 0`,
		`INSERT INTO brain_events VALUES (19, 0, 'j', 'claim', 'a', '[]', 'not a hash')`: `event 19`,
	} {
		tamper(t, image, sql, "verify-chain", place)
	}
	for sql, place := range map[string]string{
		`DELETE FROM brain_facts WHERE id = 'f1'`:                      `"f2" rests on "f1", which is missing`,
		`UPDATE brain_facts SET depends_on = '["f1"]' WHERE id = 'f1'`: `cycle`,
		`UPDATE brain_facts SET valid = 1 WHERE id = 'f3'`:             `"f3" is valid`,
		`UPDATE brain_facts SET depends_on = 'f1' WHERE id = 'f2'`:     `"f2" are not a list`,
	} {
		tamper(t, image, sql, "verify-claim-graph", place)
	}
}

func TestALaterWriteDoesNotHideTampering(t *testing.T) {
	f := inMemory(t)
	f.story()
	f.sql(`UPDATE brain_tasks SET value = 99 WHERE id = 't1'`)
	f.run("claim --agent a")
	if receipt := f.try("verify-chain"); !strings.Contains(receipt.Message, `brain_tasks "t1"`) {
		t.Errorf("got %+v", receipt)
	}
}

// duringScan runs a function while a snapshot is open.
type duringScan struct {
	store.DB
	do func()
}

func (d duringScan) Read(scan func(*store.Tx) error) error {
	return d.DB.Read(func(tx *store.Tx) error {
		defer d.do()
		return scan(tx)
	})
}

func TestVerifyChainLetsWritersOnAndCoversThem(t *testing.T) {
	f, _ := onFile(t)
	verify := func(id string, meanwhile func()) (protocol.Receipt, error) {
		f.enqueue(id, 0, "verify-chain")
		return impl.New(duringScan{f.db, meanwhile}, func() time.Time { return f.now }).Execute(f.poll(id).Lease.Fence)
	}
	addTask := func() { f.run(fmt.Sprintf("ensure-task t%d --workstream w --success s --value 1", f.jobs)) }
	if receipt, err := verify("sound", addTask); err != nil || receipt.Code != "" || receipt.Result.Generation != 1 {
		t.Errorf("a write during the scan: %+v, %v", receipt, err)
	}
	if _, err := verify("late", func() { f.now = f.now.Add(time.Hour) }); !isRefused(err) {
		t.Errorf("a lease that expired during the scan: %v", err)
	}
	receipt, err := verify("broken", func() {
		addTask()
		f.sql(`UPDATE brain_events SET at = 0 WHERE generation = 2`)
	})
	if err != nil || !strings.Contains(receipt.Message, "event 2 ") {
		t.Errorf("a bad event after the snapshot: %+v, %v", receipt, err)
	}
}

func TestALongScanFollowsTheChainUntilItStopsGaining(t *testing.T) {
	for damaged, want := range map[int]string{0: "", 20: "event 20 "} {
		f, _ := onFile(t)
		f.story()
		f.enqueue("v", 0, "verify-chain")
		fence, snapshots := f.poll("v").Lease.Fence, 0
		bridge := impl.New(duringScan{f.db, func() { // Two events come during each snapshot.
			snapshots++
			for range 2 {
				f.run(fmt.Sprintf("ensure-task new%d --workstream w --success s --value 1", f.jobs))
			}
			f.sql(`UPDATE brain_events SET at = 0 WHERE generation = ?`, int64(damaged))
		}}, func() time.Time { return f.now })
		bridge.FollowBatch = 1
		receipt, err := bridge.Execute(fence)
		if err != nil || snapshots != 3 || receipt.Result.Generation != 24 || (receipt.Code == "") != (want == "") || !strings.Contains(receipt.Message, want) {
			t.Errorf("after %d snapshots: %+v, %v", snapshots, receipt, err)
		}
	}
}

func isRefused(err error) bool {
	var refusal *protocol.Refusal
	return errors.As(err, &refusal) && refusal.Outcome == protocol.Refused
}

func TestOnlyASoundCopyOfThisStoreVerifies(t *testing.T) {
	f, _ := onFile(t)
	f.story()
	copyOf := func() string {
		path := filepath.Join(t.TempDir(), "replica.db")
		must(t, f.db.(*store.File).CopyTo(path))
		return path
	}
	verify := func(path string) error {
		replica, err := store.OpenReadOnly(path)
		must(t, err)
		defer replica.Close()
		return f.VerifyReplica("r", replica)
	}
	sound, forked, edited, torn := copyOf(), copyOf(), copyOf(), copyOf()
	_, foreign := onFile(t)
	f.run("claim --agent a")

	fork := on(t, openFile(t, forked))
	fork.jobs = 1000
	fork.run("claim --agent a")
	on(t, openFile(t, edited)).sql(`UPDATE brain_agents SET role = 'boss'`)
	data, err := os.ReadFile(torn)
	must(t, err)
	// No event names this job, so only the order of an index gives it away.
	must(t, os.WriteFile(torn, bytes.ReplaceAll(data, []byte("job19"), []byte("job00")), 0o600))

	for path, reason := range map[string]string{forked: "event 19", edited: "brain_agents", torn: "damaged", foreign: "another store"} {
		must(t, verify(sound))
		if health, _ := f.Health(); health.Durability.State != protocol.Lagging || *health.Durability.Lag != 1 {
			t.Fatalf("with a sound replica: %+v", health.Durability)
		}
		if err := verify(path); !isRefused(err) || !strings.Contains(err.Error(), reason) {
			t.Errorf("got %v, not a refusal that says %q", err, reason)
		}
		if health, _ := f.Health(); health.Durability.Replicas != 0 {
			t.Errorf("%s: the earlier record still counts", reason)
		}
	}
}
