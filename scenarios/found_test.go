package scenarios

import (
	"strings"
	"testing"
	"testing/fstest"
)

func TestTheCorpusRefusesATargetsFailure(t *testing.T) {
	kept := Scenario{FoundWith: "--val racy.ts", Steps: []Step{JumpBy(1)}}
	_, err := new(Grammar).readCorpus(fstest.MapFS{"race.scenario": {Data: []byte(kept.String())}})
	if err == nil || !strings.Contains(err.Error(), "race.scenario was found with --val racy.ts") {
		t.Errorf("got %v", err)
	}
}
