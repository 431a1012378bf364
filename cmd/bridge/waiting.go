package main

import (
	"fmt"
	"strings"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
)

// noTask tells an agent that its claim found nothing, and why.
func noTask(agent *client.Agent) string {
	var text strings.Builder
	fmt.Fprintf(&text, "no task is ready for %s in %s\n", plain(agent.Agent), plain(agent.Workstream))
	for _, wait := range agent.Waiting {
		fmt.Fprintf(&text, "  %s %s\n", plain(wait.Task), explainWait(wait))
	}
	if agent.MoreWaiting {
		text.WriteString("  more tasks wait that are not listed\n")
	} else if len(agent.Waiting) == 0 {
		text.WriteString("  the workstream has no unfinished task\n")
	}
	return text.String()
}

func explainWait(wait protocol.Wait) string {
	name, holder := plain(wait.Name), plain(wait.Holder)
	switch wait.For {
	case protocol.ForReconciliation:
		return "is BLOCKED until its guards are valid and reconcile-causal-blocks has run"
	case protocol.ForRecovery:
		return fmt.Sprintf("is held by %s, whose lease has just expired; run bridge claim again", holder)
	case protocol.ForHolder:
		return "is held by " + holder
	case protocol.ForDependency:
		return fmt.Sprintf("waits for the task %s to be done", name)
	case protocol.ForCapability:
		return fmt.Sprintf("requires the capability %s, which this agent lacks", name)
	case protocol.ForGuard:
		return fmt.Sprintf("is guarded by the fact %s, which is invalid", name)
	case protocol.ForResource:
		return fmt.Sprintf("waits for the resource %s, which %s holds", name, holder)
	}
	return "waits for " + plain(string(wait.For))
}
