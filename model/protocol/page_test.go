package protocol

import (
	"fmt"
	"os"
	"reflect"
	"strings"
	"testing"
)

func TestThePageStatesTheWholeVocabulary(t *testing.T) {
	page, err := os.ReadFile("../../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	var wanted []string
	for _, rule := range Rules {
		wanted = append(wanted, fmt.Sprintf("\n### %s %s\n", rule.ID, rule.Title))
	}
	for _, code := range Codes {
		wanted = append(wanted, fmt.Sprintf("\n| `%s`", code))
	}
	for command := CmdStatus; command <= LastCommand; command++ {
		wanted = append(wanted, fmt.Sprintf("\n| `%s` |", command))
	}
	for _, reply := range []any{Row{}, Fence{}, Result{}, Status{}, Health{}, Durability{}, Fabric{}, Beat{}} {
		for _, field := range reflect.VisibleFields(reflect.TypeOf(reply)) {
			if name, _, _ := strings.Cut(field.Tag.Get("json"), ","); !field.Anonymous {
				wanted = append(wanted, "`"+name+"`")
			}
		}
	}
	for _, text := range wanted {
		if !strings.Contains(string(page), text) {
			t.Errorf("docs/protocol.md lacks %q", text)
		}
	}
}

// The implementation and its judges share these numbers, so only the page can show that one is wrong.
func TestThePageStatesTheSameNumbers(t *testing.T) {
	page, err := os.ReadFile("../../docs/protocol.md")
	if err != nil {
		t.Fatal(err)
	}
	text := strings.NewReplacer("_", "", ",", "").Replace(strings.Join(strings.Fields(string(page)), " "))
	for phrase, number := range map[string]float64{
		"leases a job for %.0f seconds": QueueLeaseSeconds, "for N seconds or %.0f.": DefaultTaskLeaseSeconds,
		"run from 1 to %.0f.": MaxTaskLeaseSeconds, "an integer from 1 to %.0f.": MaxTimeoutSeconds,
		"`expiresat` at `now + %.0f`": HeartbeatSeconds, "last poll < %.0f`": HealthyPollSeconds, "now − t < %.0f`": RecentAgentSeconds,
		"min(priority %.0f)": PriorityCap, "Up to %v MiB": float64(MaxPayloadBytes) / (1 << 20), "`/brain/artifacts/` of up to %.0f bytes": MaxTextBytes,
		"`metadatajson` of up to %.0f bytes": MaxMetadataBytes, "The first %.0f by ID": ListLimit,
		"A new store has epoch %.0f ": FirstEpoch, "The store's which starts at %.0f.": FirstTransport,
	} {
		if want := fmt.Sprintf(phrase, number); !strings.Contains(text, want) {
			t.Errorf("docs/protocol.md, without its commas and underscores, lacks %q", want)
		}
	}
}
