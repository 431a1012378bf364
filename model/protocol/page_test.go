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
