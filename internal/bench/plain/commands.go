package plain

import (
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
)

// command draws a Brain command that the state gives something to do, and now and then misspells it.
func (c *chooser) command() []string {
	s := &c.state
	lines := []func() string{c.register, c.ensure}
	if len(s.Agents) > 0 {
		lines = []func() string{c.ensure, c.claim, c.claim, c.register, c.maintain}
	}
	if slices.ContainsFunc(s.Tasks, isLeased) {
		lines = append(lines, c.useLease, c.useLease, c.useLease)
	}
	if s.Writer == protocol.HostBridge {
		lines = append(lines, c.reason, c.reason, c.reason)
	}
	args := strings.Fields(pick(c, lines...)())
	if len(args) > 2 && c.rarely() {
		last := len(args) - 2
		return pick(c, args[:last], slices.Concat(args, args[last:]), slices.Concat(args, []string{"--force", "1"}),
			slices.Concat(args[:last], []string{args[last] + "=" + args[last+1]}), slices.Concat(args[:last+1], []string{pick(c, "", "0", "86401", "[1]")}))
	}
	return args
}

func isLeased(task protocol.Task) bool { return task.State == protocol.TaskLeased }

func (c *chooser) register() string {
	return fmt.Sprintf("register-agent %s --workstream %s --role r --type CHAT --capabilities %s",
		pick(c, "a", "b"), mostly(c, "w", "v"), mostly(c, `["go"]`, "[]", `["`+protocol.ForbiddenCapability+`"]`))
}

func (c *chooser) ensure() string {
	return fmt.Sprintf("ensure-task %s --workstream %s %s", fresh(c, c.state.Tasks), mostly(c, "w", "v"), c.details())
}

func (c *chooser) details() string {
	return fmt.Sprintf("--success s --value %d --requires %s --writes %s --depends-on %s --guards %s", c.intn(3),
		mostly(c, "[]", `["go"]`, `["gpu"]`), pick(c, "[]", `["r"]`), someOf(c, c.state.Tasks), someOf(c, c.state.Facts))
}

func someOf[T any, P protocol.Keyed[T]](c *chooser, rows []T) string {
	if len(rows) == 0 || c.intn(2) == 0 {
		return mostly(c, "[]", "[]", "[]", `["nobody"]`)
	}
	return `["` + known[T, P](c, rows) + `"]`
}

func (c *chooser) claim() string {
	return "claim --agent " + known(c, c.state.Agents) + pick(c, "", " --lease-seconds 60", " --lease-seconds 1")
}

func (c *chooser) maintain() string {
	return pick(c, "recover-stale", "status", "verify-chain", "verify-claim-graph")
}

func (c *chooser) useLease() string {
	leased := slices.DeleteFunc(slices.Clone(c.state.Tasks), func(task protocol.Task) bool { return !isLeased(task) })
	task := pick(c, leased...)
	lease := fmt.Sprintf(" --agent %s --task %s --lease-generation %d",
		mostly(c, task.Holder, "a", "b"), task.ID, task.LeaseGeneration+mostly[int64](c, 0, -1, 1))
	switch c.intn(6) {
	case 0, 1:
		generation := protocol.Find(c.state.Workstreams, task.Workstream).Generation + mostly[int64](c, 0, -1, 1)
		return fmt.Sprintf("commit%s --expected-workstream-generation %d --result r", lease, generation)
	case 2:
		return "renew-lease" + lease + " --seconds " + pick(c, "60", "1", "1800")
	case 3:
		return "recover-stale"
	case 4:
		return "checkpoint" + lease + " --note " + pick(c, "x", "y")
	}
	return "delegate-task " + fresh(c, c.state.Tasks) + lease + " " + c.details()
}

func (c *chooser) reason() string {
	s := &c.state
	switch c.intn(6) {
	case 0, 1:
		return fmt.Sprintf("add-claim %s --agent %s --statement s --depends-on %s", fresh(c, s.Facts), known(c, s.Agents), someOf(c, s.Facts))
	case 2:
		return fmt.Sprintf("invalidate-claim %s --agent %s --reason r", known(c, s.Facts), known(c, s.Agents))
	case 3:
		return fmt.Sprintf("migrate-task-invariants %s --guards %s", known(c, s.Tasks), someOf(c, s.Facts))
	case 4:
		return fmt.Sprintf("supersede-task-context %s --context %s", known(c, s.Tasks), pick(c, "x", "y"))
	}
	return "reconcile-causal-blocks"
}
