package brain

import (
	"database/sql/driver"
	"fmt"
	"slices"
	"strings"

	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/store"
	"bridgecheck/impl/strictjson"
	"bridgecheck/model/protocol"
)

// A Verifier runs verify-chain or verify-claim-graph in two steps, so that the
// long one holds up no writer: Scan on a snapshot, then Conclude under the write lock.
type Verifier struct {
	code    protocol.Code
	check   func(*store.Tx) error
	scanned Link
	fault   error
}

// VerifierFor returns nil for any other command.
func VerifierFor(command protocol.Command) *Verifier {
	switch command {
	case protocol.CmdVerifyChain:
		return &Verifier{code: protocol.CodeChainBroken, check: CheckChain}
	case protocol.CmdVerifyClaimGraph:
		return &Verifier{code: protocol.CodeClaimGraphBroken, check: checkClaimGraph}
	}
	return nil
}

// Scan checks all that the snapshot holds. What it finds is not an error, but Conclude's verdict.
func (v *Verifier) Scan(tx *store.Tx) error {
	v.scanned, v.fault = End(tx), v.check(tx)
	return tx.Err()
}

// Follow checks, on a later snapshot, the events that came after the last one. That leaves less for Conclude.
func (v *Verifier) Follow(tx *store.Tx) error {
	end := End(tx)
	v.scanned, v.fault = end, v.faultUpTo(tx, end)
	return tx.Err()
}

// Reached returns the generation of the latest snapshot.
func (v *Verifier) Reached() int64 { return v.scanned.Generation }

func (v *Verifier) faultUpTo(tx *store.Tx, end Link) error {
	if v.fault != nil || v.code != protocol.CodeChainBroken {
		return v.fault
	}
	return walk(tx, v.scanned, end, func(string, digest, digest) {})
}

// Conclude follows the chain from the snapshot to the present, and gives the verdict. It leaves v as it is, so many jobs may share one.
func (v *Verifier) Conclude(tx *store.Tx, jobID string) protocol.Receipt {
	end := End(tx)
	receipt := protocol.Receipt{JobID: jobID}
	receipt.Result.Generation = end.Generation
	if fault := v.faultUpTo(tx, end); fault != nil {
		receipt.Code, receipt.Message = v.code, fault.Error()
	}
	return receipt
}

// CheckChain recomputes the chain, and checks that the rows are what the events
// give. The error names the first place where they are not.
func CheckChain(tx *store.Tx) error {
	end := End(tx)
	if first := tx.Row(`SELECT generation FROM brain_events WHERE generation < 1`); first != nil {
		return fmt.Errorf("event %d comes before the first", first.Int(0))
	}
	var ledger ledger
	if err := walk(tx, Link{}, end, ledger.post); err != nil {
		return err
	}
	counted := scanRows(tx, ledger.post)
	if err := ledger.explain(tx, end); err != nil {
		return err
	}
	want, rows := head{end, counted}.row(), 0
	for row := range tx.Rows(selectHead) {
		if rows++; !slices.Equal(row, want) {
			return fmt.Errorf("brain_head holds %v, but the events give %v", row, want)
		}
	}
	if rows != 1 {
		return fmt.Errorf("brain_head has %d rows, not one", rows)
	}
	return checkSharedNeeds(tx)
}

// A visitor hears that the row at a place went from one image to another.
type visitor func(place string, before, after digest)

// walk checks that the events lead from one link to the end, and visits their changes.
func walk(tx *store.Tx, at, end Link, visit visitor) error {
	var h hasher
	for row := range tx.Rows(`SELECT generation, at, job_id, command, agent, body, hash FROM brain_events WHERE generation > ? ORDER BY generation`, at.Generation) {
		event := protocol.Event{
			Generation: row.Int(0), At: protocol.Time(row.Int(1)), JobID: row.Text(2),
			Command: dispatch.CommandNamed(row.Text(3)), Agent: row.Text(4), Body: row.Text(5),
		}
		if event.Generation != at.Generation+1 {
			return fmt.Errorf("event %d is missing", at.Generation+1)
		}
		at = Link{event.Generation, h.event(at.Hash, &event)}
		if at.Hash != row.Text(6) || slices.ContainsFunc(row, isBlob) {
			return fmt.Errorf("event %d does not match its hash", event.Generation)
		}
		_, changes, _ := strings.Cut(event.Body, "\n")
		for line := range strings.SplitSeq(changes, "\n") {
			before, after, place, ok := parseChange(line)
			if !ok {
				return fmt.Errorf("event %d has a body that the bridge did not write", event.Generation)
			}
			visit(place, before, after)
		}
	}
	switch {
	case at.Generation < end.Generation:
		return fmt.Errorf("event %d is missing, though brain_head counts it", at.Generation+1)
	case at != end:
		return fmt.Errorf("event %d ends the chain, but is not the one that brain_head names", at.Generation)
	}
	return nil
}

// isBlob catches text that was swapped for its own bytes, which reads the same here but not in SQL.
func isBlob(value driver.Value) bool {
	_, blob := value.([]byte)
	return blob
}

// scanRows visits every stored row as if it were being deleted, and counts them.
func scanRows(tx *store.Tx, visit visitor) (counted counts) {
	var h hasher
	var place []byte
	for _, t := range tables {
		for row := range tx.Rows(t.selectAll) {
			place = appendPlace(place[:0], t, row)
			visit(string(place), h.row(row), digest{})
			switch t {
			case agents:
				counted.agents++
			case facts:
				counted.facts++
			case tasks:
				counted.countTask(protocol.TaskState(row.Text(taskStateColumn)), 1)
			}
		}
	}
	return counted
}

// checkClaimGraph relies on a fact resting only on earlier ones: a cycle needs an edge that points the other way.
func checkClaimGraph(tx *store.Tx) error {
	for row := range tx.Rows(`SELECT id, seq, depends_on, valid FROM brain_facts ORDER BY seq`) {
		id, seq, valid := row.Text(0), row.Int(1), row.Bool(3)
		premises, err := strictjson.Strings(row.Text(2))
		if err != nil {
			return fmt.Errorf("the premises of fact %.80q are not a list", id)
		}
		for _, name := range premises {
			switch premise := tx.Row(`SELECT seq, valid FROM brain_facts WHERE id = ?`, name); {
			case premise == nil:
				return fmt.Errorf("fact %.80q rests on %.80q, which is missing", id, name)
			case premise.Int(0) >= seq:
				return fmt.Errorf("fact %.80q rests on %.80q, which is no older, as in a cycle", id, name)
			case valid && !premise.Bool(1):
				return fmt.Errorf("fact %.80q is valid, but rests on the invalid %.80q", id, name)
			}
		}
	}
	return nil
}
