package main

import (
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"bridgecheck/internal/audit"
	"bridgecheck/internal/audit/source"
	"bridgecheck/internal/audit/spelling"
	"bridgecheck/model/protocol"
	"bridgecheck/reports"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/sqlinvariants"
)

type auditCmd struct {
	File string  `arg:"" help:"A SQLite file (a live one too), a SQL dump, or a CSV or JSON export of the queue."`
	Now  *string `placeholder:"TIME" help:"The time at which an export was made, like '2027-01-02 12:00:00', in UTC (default: the present)."`
	invariantsFile
	output
}

func (*auditCmd) Help() string {
	return "It never writes to the file.\n\nExample: bridgecheck audit export.csv --now '2027-01-02 12:00:00'"
}

// auditHeapBytes is where the collector starts to work harder. Left alone, it lets
// the heap grow to twice what a million open jobs need. A larger queue is not refused.
const auditHeapBytes = 360 << 20

func (c *auditCmd) Run(s *session) error {
	err := c.prepare()
	if err != nil {
		return err
	}
	now := protocol.Time(time.Now().Unix())
	if c.Now != nil {
		if now, err = spelling.Typed(*c.Now); err != nil {
			return fmt.Errorf("--now: %w", err)
		}
	}
	var own []sqlinvariants.Invariant
	if path, err := c.path(); err != nil {
		return err
	} else if path != "" {
		if own, err = sqlinvariants.Read(path); err != nil {
			return fmt.Errorf("--invariants: %w", err)
		}
	}
	if err := source.LimitMemory(); err != nil {
		return err
	}
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(auditHeapBytes)
	}
	run, err := audit.File(s.ctx, c.File, now, own...)
	if err != nil && s.ctx.Err() != nil {
		run = &reports.Run{Command: "audit", Subject: c.File, Verdict: reports.Inconclusive, Problems: []string{"interrupted"}}
	} else if err != nil {
		return err
	}
	run.Build = engine.Build()
	return s.publish(c.output, run)
}
