// Package audit checks a real queue with the simulator's invariants, and explains it with the model.
package audit

import (
	"context"
	"errors"
	"fmt"
	"time"

	"bridgecheck/internal/audit/source"
	"bridgecheck/model/protocol"
	"bridgecheck/reports"
	"bridgecheck/sim/bridge/layout"
	"bridgecheck/sim/sqlinvariants"
)

// File audits the queue in a file as of now, and with the user's own invariants.
// An error means that the file could not be read as a queue, or that one of those cannot run on it.
func File(ctx context.Context, path string, now protocol.Time, own ...sqlinvariants.Invariant) (*reports.Run, error) {
	start := time.Now()
	in, err := source.Open(ctx, path)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	copied, err := newTableCopy(in, own)
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer copied.remove()
	q, err := read(ctx, copied, now)
	if err := errors.Join(err, in.Close()); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	run := &reports.Run{Format: reports.Format, Command: "audit", Subject: path, Steps: q.rows, Rules: layout.Rules()}
	if q.rows == 0 {
		run.Problems = []string{"the queue has no rows, so nothing was checked"}
	}
	q.settle()
	run.Findings = q.explain()
	run.Properties, run.Failures = q.tally.record()
	run.NotChecked = q.notChecked()
	if err := copied.check(run, own, now); err != nil {
		return nil, err
	}
	run.WallSeconds = time.Since(start).Seconds()
	run.Judge()
	return run, nil
}

func read(ctx context.Context, in source.Source, now protocol.Time) (*queue, error) {
	q := newQueue(now)
	if err := q.readSurroundings(in); err != nil {
		return nil, err
	}
	if err := q.readJobs(ctx, in); err != nil {
		return nil, err
	}
	return q, q.readReceipts(in)
}
