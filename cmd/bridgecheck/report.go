package main

import (
	"bridgecheck/internal/upgrade"
	"bridgecheck/reports"
)

type reportCmd struct {
	Dirs         []string `arg:"" name:"dir" help:"Folders with a run.json: the shards of a check, and at most one each of explore and of the planted bugs."`
	WithoutCheck bool     `help:"Expect no shard of a check: render a record of explore or of the planted bugs by itself."`
	output
}

func (*reportCmd) Help() string {
	return "Example: bridgecheck report parts/* --out out"
}

func (c *reportCmd) Run(s *session) error {
	run, err := reports.Merge(c.Dirs, c.WithoutCheck, upgrade.Format1)
	if err != nil {
		return err
	}
	if err := c.prepare(); err != nil {
		return err
	}
	if err := reports.Collect(c.Out, run); err != nil {
		return err
	}
	return s.publish(c.output, run)
}
