package impl_test

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"hash/crc32"
	"strings"
	"testing"

	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// These are states and calls that the simulator brings about seldom or never.

func TestAForgedEventIsNamedThoughItsHashFits(t *testing.T) {
	f, image := storyImage(t)
	previous, zero := f.dump(`SELECT hash FROM brain_head`), strings.Repeat("0", 32)
	for _, line := range []string{"short", "x" + zero[1:] + " " + zero + " place", zero + " x" + zero[1:] + " place"} {
		hash, body := sha256.New(), "[]\n"+line
		for _, field := range []string{previous, "19", "0", "j", "claim", "a", body} {
			fmt.Fprintf(hash, "%d:%s", len(field), field)
		}
		forge := fmt.Sprintf(`INSERT INTO brain_events VALUES (19, 0, 'j', 'claim', 'a', '%s', '%x')`, body, hash.Sum(nil))
		tamper(t, image, forge, "verify-chain", "event 19 has a body")
	}
}

func TestARowInAnyAccountOfTheLedgerIsNamed(t *testing.T) {
	_, image := storyImage(t)
	first := 0
	for crc32.ChecksumIEEE(fmt.Appendf(nil, `brain_workstreams "%d"`, first))%512 != 0 {
		first++
	}
	tamper(t, image, fmt.Sprintf(`INSERT INTO brain_workstreams VALUES ('%d', 1)`, first), "verify-chain", "no event wrote")
	tamper(t, image, `WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 3000)
		INSERT INTO brain_workstreams SELECT i, 1 FROM n`, "verify-chain", "no event wrote")
}

func TestAnEventRecordsItsArguments(t *testing.T) {
	f := inMemory(t)
	f.run(`ensure-task t --workstream=w --success="s" --value=1`)
	got, _, _ := strings.Cut(f.dump(`SELECT '=' || body FROM brain_events`), "\n")
	if want := `=["ensure-task","t","--workstream=w","--success=\"s\"","--value=1"]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDamagedTextIsAnErrorNotAnEmptyValue(t *testing.T) {
	f := inMemory(t)
	f.story()
	f.sql(`UPDATE bridge_receipts SET result = '{' WHERE job_id = 'job1'`)
	if _, err := f.Job("job1"); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("reading a damaged receipt gave %v", err)
	}
	f.sql(`UPDATE brain_tasks SET requires = 'go'`)
	f.enqueue("claim", 0, "claim --agent a")
	if _, err := f.Execute(f.poll("w").Lease.Fence); err == nil || !strings.Contains(err.Error(), "for a set") {
		t.Errorf("claiming a damaged task gave %v", err)
	}
}

func TestAMissingTaskIsLeftToVerifyChain(t *testing.T) {
	f := inMemory(t)
	f.story()
	f.run(`ensure-task t4 --workstream v --success s --value 1 --depends-on ["t2"]`, "claim --agent a")
	f.sql(`DELETE FROM brain_tasks WHERE id = 't2'`)
	f.run(`delegate-task t5 --agent a --task t1 --lease-generation 3 --success s --value 1 --depends-on ["t4"]`)
	f.sql(`UPDATE brain_tasks SET waiting = 0 WHERE id = 't1'`)
	claimed := f.run("claim --agent a")
	f.run(fmt.Sprintf("commit --agent a --task t1 --lease-generation 4 --result r --expected-workstream-generation %d", claimed.WorkstreamGeneration))
	if receipt := f.try("verify-chain"); receipt.Code != protocol.CodeChainBroken {
		t.Errorf("got %+v", receipt)
	}
}

var errDisk = errors.New("the disk failed")

type failingReads struct{ store.DB }

func (failingReads) Read(func(*store.Tx) error) error { return errDisk }

type failingBegins struct{ store.DB }

func (failingBegins) Write(func(*store.Tx) error) error { return errDisk }

type failingCommits struct{ store.DB }

func (d failingCommits) Write(do func(*store.Tx) error) error {
	return d.DB.Write(func(tx *store.Tx) error { return errors.Join(do(tx), errDisk) })
}

func TestAFailedStoreGivesNoVerdict(t *testing.T) {
	f := inMemory(t)
	f.enqueue("verify", 0, "verify-chain")
	if _, err := on(t, failingReads{f.db}).Execute(f.poll("w").Lease.Fence); !errors.Is(err, errDisk) {
		t.Errorf("verify-chain without its scan gave %v", err)
	}
	if _, err := on(t, failingBegins{f.db}).Poll(protocol.Poll{Worker: "w", Writer: protocol.ValNative}); !errors.Is(err, errDisk) {
		t.Errorf("a poll that could not begin gave %v", err)
	}
	if err := on(t, failingCommits{f.db}).VerifyReplica("r", inMemory(t).db); !errors.Is(err, errDisk) {
		t.Errorf("a replica that could not be struck off gave %v", err)
	}
}

func TestAnOperatorMustNameSomething(t *testing.T) {
	f := inMemory(t)
	for _, err := range []error{f.Qualify(protocol.Qualify{Command: protocol.LastCommand + 1, Evidence: "e"}), f.VerifyReplica("", f.db)} {
		if refusal, ok := errors.AsType[*protocol.Refusal](err); !ok || refusal.Outcome != protocol.Invalid {
			t.Errorf("got %v, not invalid", err)
		}
	}
	if control, err := f.Control(); err != nil || control != protocol.NewState().Control {
		t.Errorf("got %+v, %v, not the control of a new store", control, err)
	}
}

// The simulator sees which commands are qualified, but not on what evidence.
func TestQualifyKeepsTheFirstEvidence(t *testing.T) {
	f := inMemory(t)
	for _, evidence := range []string{"run 17", "run 18"} {
		must(t, f.Qualify(protocol.Qualify{Command: protocol.CmdCheckpoint, Evidence: evidence}))
	}
	if got := f.dump(`SELECT evidence FROM bridge_qualified WHERE command = 'checkpoint'`); got != "run 17" {
		t.Errorf("the evidence is %q", got)
	}
}

// The simulator has one connection, which lets a write inside a Read through. A file's readers refuse it.
func TestEveryReadWorksOnAReadOnlyConnection(t *testing.T) {
	f, path := onFile(t)
	f.story() // It runs both verifications.
	must(t, f.Beat(protocol.Beat{Instance: "i", Agent: "a", State: protocol.Running}))
	must(t, f.VerifyReplica("r", openFile(t, path)))
	_, job := f.Job("job1")
	_, control := f.Control()
	_, health := f.Health()
	_, fabric := f.Fabric()
	must(t, errors.Join(job, control, health, fabric))
}

func TestStatusIsCutByItsWorkstreamsAlone(t *testing.T) {
	f := inMemory(t)
	for i := range protocol.ListLimit + 1 {
		f.sql(`INSERT INTO brain_workstreams VALUES (?, 1)`, fmt.Sprint(i))
	}
	if status := f.run("status").Status; !status.Cut || len(status.Workstreams) != protocol.ListLimit {
		t.Errorf("got %+v", status)
	}
}
