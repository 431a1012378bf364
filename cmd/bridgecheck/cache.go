package main

import (
	"fmt"
	"os"

	"bridgecheck/reports"
	"bridgecheck/sim/valtown"
)

type cacheCmd struct {
	File string `arg:"" help:"The file that exports the adapter."`
}

func (*cacheCmd) Help() string {
	return "Example: bridgecheck cache adapter.ts"
}

func (c *cacheCmd) Run(s *session) error {
	dir, err := valtown.Cache(s.ctx, c.File, os.Stderr)
	if err != nil {
		return err
	}
	s.verdict = reports.Pass
	if dir == "" {
		fmt.Println("The val has no remote imports to download.")
	} else {
		fmt.Println("The val's remote imports are in", reports.Plain(dir))
	}
	return nil
}
