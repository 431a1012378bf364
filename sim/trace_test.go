package sim_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
	"bridgecheck/sim"
)

// The frames are what a worker keeps and sends, and what the parent keeps and writes. So their size stands for the memory of both.
func TestATraceGrowsLinearly(t *testing.T) {
	recordBytes := func(lines int, argument string) int64 {
		text := "scenario 1\n"
		for i := range lines {
			text += fmt.Sprintf("client: enqueue job-%04d status %s\n", i, argument)
		}
		replay := sim.Replay{Out: t.TempDir()}
		scenario, err := replay.Grammar().Parse("many", strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		replay.Scenarios = []*scenarios.Scenario{scenario}
		run := replay.Run(t.Context())
		if run.Verdict != reports.Pass || len(run.Traces[0].Frames) < 2*lines {
			t.Fatalf("the verdict is %s: %v %v", run.Verdict, run.Problems, run.Failures)
		}
		if err := reports.Write(replay.Out, run); err != nil {
			t.Fatal(err)
		}
		info, err := os.Stat(reports.RecordFile(replay.Out))
		if err != nil {
			t.Fatal(err)
		}
		return info.Size()
	}
	if short, long := recordBytes(50, ""), recordBytes(200, ""); long > 4*short {
		t.Errorf("50 jobs take %d bytes, and 200 take %d", short, long)
	}
	if size := recordBytes(20, "{bytes:100000}"); size > 20*10_000 {
		t.Errorf("20 jobs with long payloads take %d bytes", size)
	}
}
