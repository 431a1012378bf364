// Package impl is the production bridge: every operation of the protocol, on a store.DB.
//
// This package draws the transactions and reads the clock (T3). The rules are
// in the packages below it, which are handed a transaction and the time.
//
// A *protocol.Refusal means that nothing changed. After any other error the outcome is unknown.
package impl

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"time"

	json "github.com/go-json-experiment/json/v1"

	"bridgecheck/impl/brain"
	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/heartbeat"
	"bridgecheck/impl/limit"
	"bridgecheck/impl/queue"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// Bridge remembers nothing from one operation to the next. It is safe for concurrent use if its DB is.
type Bridge struct {
	// SortBatch bounds the rows that one transaction of a poll sorts for selection, and so its memory
	// and its hold on the write lock. No reply depends on it. It must be positive.
	SortBatch int
	// FollowBatch is how many events a verification may read on a snapshot and then conclude at once. After
	// more, it first follows the chain on another snapshot. No reply depends on it.
	FollowBatch int64
	Journal     Journal // Optional. It hears of every write but those of a replica.

	within bool // Whether db is part of one transaction.
	scans  *[protocol.LastCommand + 1]scans
	db     store.DB
	clock  func() time.Time
}

// The batch sizes of a new Bridge.
const DefaultSortBatch, DefaultFollowBatch = 4096, 256

// New returns a bridge on a database and a clock.
func New(db store.DB, now func() time.Time) *Bridge {
	return &Bridge{SortBatch: DefaultSortBatch, FollowBatch: DefaultFollowBatch, scans: new([protocol.LastCommand + 1]scans), db: db, clock: now}
}

// On returns the same bridge on another way to its database.
func (b *Bridge) On(db store.DB) *Bridge {
	other := *b
	other.db = db
	return &other
}

// Within returns the same bridge with all its operations in one transaction, so that they share a sync. Each still
// reads the clock for itself. Nothing that they reply may be passed on before tx has committed, and an error from
// one undoes them all, except for ErrSorting. It cannot execute a verification.
func (b *Bridge) Within(tx *store.Tx) *Bridge {
	other := b.On(store.Within(tx))
	other.within = true
	return other
}

// ErrSorting is the error of a poll Within a transaction that has sorted as many rows as one may. Commit, and poll again.
var ErrSorting = errors.New("the poll has more rows to sort")

func (b *Bridge) now() protocol.Time { return protocol.Time(b.clock().Unix()) } // T1

// write runs one transaction, and reads the clock once it holds the lock (T3).
func (b *Bridge) write(do func(tx *store.Tx, now protocol.Time) error) error {
	return b.db.Write(func(tx *store.Tx) error { return do(tx, b.now()) })
}

// reply keeps what a failed transaction had worked out from reaching the caller.
func reply[T any](value *T, err error) (T, error) {
	if err != nil {
		var none T
		return none, err
	}
	return *value, nil
}

func invalid(format string, args ...any) error {
	return &protocol.Refusal{Outcome: protocol.Invalid, Reason: fmt.Sprintf(format, args...)}
}

func refused(format string, args ...any) error {
	return &protocol.Refusal{Outcome: protocol.Refused, Reason: fmt.Sprintf(format, args...)}
}

// Enqueue adds a READY job. Its payload is not judged until a poll selects it.
func (b *Bridge) Enqueue(job protocol.Enqueue) error {
	if job.ID == "" { // Q2
		return invalid("the job ID is empty")
	}
	if err := limit.JobID(job.ID); err != nil { // Q2
		return invalid("%v", err)
	}
	if math.IsNaN(float64(job.Priority)) { // Q2
		return invalid("the priority is not a number")
	}
	b = b.journaled(&job, nil, nil)
	return b.write(func(tx *store.Tx, now protocol.Time) error {
		queue.Enqueue(tx, now, job)
		return nil
	})
}

// Job reads one job and its receipt.
func (b *Bridge) Job(id string) (protocol.JobView, error) { return b.JobWith(id, protocol.Receipt{}) }

// JobWith is Job for a caller who has a receipt from Execute. If that is the job's, it is not read again.
func (b *Bridge) JobWith(id string, known protocol.Receipt) (protocol.JobView, error) {
	var view protocol.JobView
	return reply(&view, b.db.Read(func(tx *store.Tx) (err error) {
		view, err = queue.Read(tx, id, known)
		limit.Job(&view)
		return err
	}))
}

// Poll asks for a lease (L1).
func (b *Bridge) Poll(poll protocol.Poll) (protocol.Polled, error) {
	if poll.Worker == "" {
		return protocol.Polled{}, invalid("the worker ID is empty")
	}
	if err := cmp.Or(limit.Name("the worker ID", poll.Worker), limit.Name("the instance ID", poll.Instance)); err != nil { // L1
		return protocol.Polled{}, invalid("%v", err)
	}
	if err := checkWriter(poll.Writer); err != nil {
		return protocol.Polled{}, err
	}
	var polled protocol.Polled
	b = b.journaled(&poll, &polled, nil)
	var err error
	for done := false; !done && err == nil; { // More than once only after a bulk insert, or the like.
		err = b.write(func(tx *store.Tx, now protocol.Time) error {
			polled, done = queue.Poll(tx, now, b.SortBatch, poll)
			return nil
		})
		if !done && b.within {
			err = cmp.Or(err, ErrSorting)
		}
	}
	return reply(&polled, err)
}

var errScanFirst = errors.New("the command must scan a snapshot first")

// Execute runs a leased job against the Brain, at most once (L5). A refusal by
// the Brain is a receipt with a Code, not an error.
//
// A verification is too long to hold the write lock. Its first transaction only
// checks the lease; it then shares a scan of a snapshot, and runs the transaction again to conclude.
func (b *Bridge) Execute(fence protocol.Fence) (protocol.Receipt, error) {
	var receipt protocol.Receipt
	var command protocol.Command
	var scanned *brain.Verifier
	b = b.journaled(&protocol.Execute{Fence: fence}, nil, &receipt)
	execute := func(tx *store.Tx, now protocol.Time) error {
		job, err := queue.CheckFence(tx, now, fence)
		if err != nil {
			return err
		}
		args, failure := dispatch.Valid(job.Payload)
		if job.Op != protocol.OpBrain || failure.Code != "" {
			return refused("job %.80q is not a Brain command", fence.JobID)
		}
		if stored := queue.Receipt(tx, fence.JobID); stored != nil { // L5
			receipt = *stored
			limit.Result(&receipt.Result) // A bridge that had no limits may have stored it.
			return nil
		}
		command = dispatch.CommandNamed(args[0])
		switch {
		case brain.VerifierFor(command) == nil:
			receipt = brain.Run(tx, now, fence.JobID, args)
		case scanned == nil:
			return errScanFirst
		default:
			receipt = scanned.Conclude(tx, fence.JobID)
		}
		limit.Result(&receipt.Result)
		queue.SaveReceipt(tx, &receipt)
		return nil
	}
	err := b.write(execute)
	if errors.Is(err, errScanFirst) && !b.within {
		if scanned, err = b.scan(command); err == nil {
			err = b.write(execute)
		}
	}
	return reply(&receipt, err)
}

// Finish reports the result of a leased job (L4).
func (b *Bridge) Finish(finish protocol.Finish) error {
	switch {
	case finish.State != protocol.Complete && finish.State != protocol.Failed:
		return invalid("the state of a result is COMPLETE or FAILED, not %.40q", finish.State)
	case finish.State == protocol.Complete && !json.Valid([]byte(finish.Result)):
		return invalid("the result of a COMPLETE job must be JSON")
	case finish.State == protocol.Failed && finish.Failure.Code == "":
		return invalid("the error of a FAILED job must have a code")
	}
	b = b.journaled(new(finish), nil, nil)
	finish = limit.Report(finish)
	return b.write(func(tx *store.Tx, now protocol.Time) error { return queue.Finish(tx, now, finish) })
}

// Beat starts, refreshes or ends an instance (H1, H2).
func (b *Bridge) Beat(beat protocol.Beat) error {
	switch {
	case beat.Instance == "" || beat.Agent == "":
		return invalid("a heartbeat needs an instance_id and a brain_agent_id")
	case beat.State != protocol.Running && beat.State != protocol.Ended:
		return invalid("the state of a heartbeat is RUNNING or ENDED, not %.40q", beat.State)
	case len(beat.Metadata) > protocol.MaxMetadataBytes:
		return invalid("metadata_json has %d bytes, and the limit is %d", len(beat.Metadata), protocol.MaxMetadataBytes)
	}
	if err := cmp.Or(limit.Name("instance_id", beat.Instance), limit.Name("brain_agent_id", beat.Agent)); err != nil { // H1
		return invalid("%v", err)
	}
	b = b.journaled(&beat, nil, nil)
	return b.write(func(tx *store.Tx, now protocol.Time) error {
		heartbeat.Beat(tx, now, beat)
		return nil
	})
}

// Fabric reports the recent agents and the live instances (H4).
func (b *Bridge) Fabric() (protocol.Fabric, error) {
	var fabric protocol.Fabric
	return reply(&fabric, b.db.Read(func(tx *store.Tx) error {
		brain.End(tx) // Takes the snapshot, which must come before the clock (T3).
		fabric = heartbeat.Fabric(tx, b.now())
		limit.Fabric(&fabric)
		return nil
	}))
}
