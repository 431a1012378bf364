package properties

import (
	"fmt"

	"bridgecheck/model/protocol"
)

const (
	register   = "register-agent a --workstream w --role r --type CHAT --capabilities []"
	claim      = "claim --agent a"
	taskLease  = " --agent a --task t --lease-generation 1"
	commit     = "commit" + taskLease + ` --result done --evidence ["sha256:0"] --expected-workstream-generation 2`
	fact       = "add-claim f --agent a --statement s"
	invalidate = "invalidate-claim f --agent a --reason r"
)

func task(id string, value int) string {
	return fmt.Sprintf("ensure-task %s --workstream w --success s --value %d", id, value)
}

// holding is a history that begins with the agent a holding the task t, in a workstream at generation 2.
func holding(then ...act) []act {
	return append([]act{run(register), run(task("t", 1)), run(claim)}, then...)
}

var brainCases = []directCase{
	{"generation-guard", strict, "against generation 20", holding(run(commit+"0").or(brainAccepts, makesTask("t", protocol.TaskDone, "")))},
	{"no-task-resurrection", strict, "expired at", holding(wait(1800), run("renew-lease --seconds 60"+taskLease).or(brainAccepts))},
	{"exact-recovery", strict, "left task", holding(wait(1800), run("recover-stale").or(makesTask("t", protocol.TaskLeased, "a")))},
	{"one-holder", strict, "holds both", holding(run(task("u", 1)), run(claim).or(brainAccepts, makesTask("u", protocol.TaskLeased, "a")))},
	{"best-ready-task", strict, `passed over the ready task "u"`, []act{run(register), run(task("t", 1)), run(task("u", 2)),
		run(claim).or(makesTask("t", protocol.TaskLeased, "a"), makesTask("u", protocol.TaskFree, ""))}},
	{"blocks-follow-guards", strict, "is FREE", []act{toHost, run(register), run(fact), run(task("t", 1) + ` --guards ["f"]`), run(invalidate),
		run("reconcile-causal-blocks").or(makesTask("t", protocol.TaskFree, ""))}},
	{"acyclic-tasks", strict, `cycle: task "t" depends on "v", which depends on "u", which depends on "t"`, []act{
		run(task("t", 1) + ` --depends-on ["t"]`), run(task("t", 1)), run(task("u", 1) + ` --depends-on ["t"]`),
		run(task("v", 1) + ` --depends-on ["u"]`).or(setsTask("t", func(t *protocol.Task) { t.DependsOn = protocol.SetOf("v") }))}},
	{"acyclic-tasks", strict, `"t" depends on "gone", which is missing`, []act{
		run(task("t", 1) + ` --depends-on ["gone"]`), run(task("t", 1)).or(setsTask("t", func(t *protocol.Task) { t.DependsOn = protocol.SetOf("gone") }))}},
	{"acyclic-tasks", strict, `cycle: task "t" depends on "t"`, holding(toHost,
		run(`delegate-task u --success s --value 1 --depends-on ["t"]`+taskLease).or(setsTask("t", func(t *protocol.Task) { t.DependsOn = protocol.SetOf("t") })))},

	{"definitions-stand", strict, "redefined", []act{run(task("t", 1)), run(task("t", 2)).or(setsTask("t", func(t *protocol.Task) { t.Value = 2 }))}},
	{"sound-facts", strict, `rests on "f"`, []act{toHost, run(register), run(fact), run(`add-claim g --agent a --statement s --depends-on ["f"]`),
		run(invalidate).or(func(p *player) { protocol.Find(p.state.Facts, "g").Valid = true })}},
	{"workstream-generations", strict, "its changes give 2", holding(
		run("renew-lease --seconds 9000" + taskLease).or(func(p *player) { p.state.Workstreams[0].Generation++ }))},
	{"chain-integrity", strict, "does not follow", []act{run(register), run(task("t", 1)).or(func(p *player) { p.state.Events[1].Body = "other" })}},
}
