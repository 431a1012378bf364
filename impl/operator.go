package impl

import (
	"errors"
	"fmt"

	"bridgecheck/impl/authority"
	"bridgecheck/impl/brain"
	"bridgecheck/impl/queue"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// Control reads the epoch, the writer, the qualified commands and the counters.
func (b *Bridge) Control() (protocol.Control, error) {
	var control protocol.Control
	return reply(&control, b.db.Read(func(tx *store.Tx) error {
		control = authority.Control(tx)
		return nil
	}))
}

// Health reports on the workers and the replicas (A2 to A4).
func (b *Bridge) Health() (protocol.Health, error) {
	var health protocol.Health
	return reply(&health, b.db.Read(func(tx *store.Tx) error {
		// The snapshot comes before the clock, or a poll between the two would seem to be in the future.
		control := authority.Control(tx)
		health = authority.Health(tx, b.now(), control, brain.End(tx).Generation)
		return nil
	}))
}

func checkWriter(writer protocol.Writer) error {
	if writer != protocol.ValNative && writer != protocol.HostBridge {
		return invalid("the writer is %s or %s, not %.40q", protocol.ValNative, protocol.HostBridge, writer)
	}
	return nil
}

// SetWriter hands authority to a writer (A1).
func (b *Bridge) SetWriter(change protocol.SetWriter) error {
	if err := checkWriter(change.Writer); err != nil {
		return err
	}
	b = b.journaled(&change, nil, nil)
	return b.write(func(tx *store.Tx, now protocol.Time) error {
		if authority.Control(tx).Writer == change.Writer {
			return nil
		}
		durability := authority.Durability(tx, brain.End(tx).Generation)
		if durability.State != protocol.Current && !change.AcceptLag { // A1
			return refused("durability is %s, not CURRENT: verify a fresh replica first, or accept the lag", durability.State)
		}
		authority.SetWriter(tx, change.Writer)
		queue.VoidLeases(tx, now) // L3: the epoch has risen.
		return nil
	})
}

// Qualify lets val_native run one more command (A1).
func (b *Bridge) Qualify(qualify protocol.Qualify) error {
	if qualify.Command == 0 || qualify.Command > protocol.LastCommand {
		return invalid("no Brain command is named")
	}
	if qualify.Evidence == "" { // A1
		return invalid("qualifying %s needs the evidence of its independent verification", qualify.Command)
	}
	b = b.journaled(&qualify, nil, nil)
	return b.write(func(tx *store.Tx, _ protocol.Time) error {
		authority.Qualify(tx, qualify)
		return nil
	})
}

// RaiseTransport raises the transport generation by one (L3).
func (b *Bridge) RaiseTransport() error {
	b = b.journaled(&protocol.RaiseTransport{}, nil, nil)
	return b.write(func(tx *store.Tx, now protocol.Time) error {
		authority.RaiseTransport(tx, 0)
		queue.VoidLeases(tx, now) // L3: the transport generation has risen.
		return nil
	})
}

// Restore is run on a replica that has just become the store (A5).
func (b *Bridge) Restore(restore protocol.Restore) error {
	return b.write(func(tx *store.Tx, now protocol.Time) error {
		queue.FailUnfinished(tx, now)
		authority.RaiseTransport(tx, max(restore.Above+1, int64(now)))
		return nil
	})
}

// VerifyReplica counts a copy as verified if it is sound, is of this store, and
// has a prefix of its chain (A4). Otherwise it refuses, and stops counting any
// earlier copy of that name.
func (b *Bridge) VerifyReplica(name string, replica store.DB) error {
	if name == "" {
		return invalid("the replica's name is empty")
	}
	var identity string
	var end brain.Link
	damage := replica.Read(func(tx *store.Tx) error {
		if verdict := tx.Row(`PRAGMA integrity_check(1)`).Text(0); verdict != "ok" {
			return errors.New(verdict)
		}
		identity, end = authority.Identity(tx), brain.End(tx)
		return brain.CheckChain(tx)
	})
	faultOf := func(tx *store.Tx) string {
		switch {
		case damage != nil:
			return "it is damaged: " + damage.Error()
		case identity != authority.Identity(tx):
			return "it is a copy of another store"
		case !brain.Contains(tx, end):
			return fmt.Sprintf("its event %d is not in the canonical chain", end.Generation)
		}
		return ""
	}
	var fault string
	err := b.write(func(tx *store.Tx, _ protocol.Time) error {
		fault = faultOf(tx)
		if fault == "" {
			authority.RecordReplica(tx, protocol.Replica{Name: name, Generation: end.Generation})
		} else {
			authority.ForgetReplica(tx, name)
		}
		return nil
	})
	if err == nil && fault != "" {
		return refused("replica %.80q is not verified: %s", name, fault)
	}
	return err
}
