package properties

import "bridgecheck/model/protocol"

const (
	registerHeir = "register-agent b --workstream w --role r --type CHAT --capabilities []"
	claimAsHeir  = "claim --agent b"
)

// asked ends the session of an agent that asked for work while the lease that holding gave had expired.
var asked = act{do: func(p *player) {
	held := protocol.Task{ID: "t", State: protocol.TaskLeased, Holder: "a", LeaseGeneration: 1, ExpiresAt: p.step.Now}
	ends(Session{Kind: Joining, Succeeded: true, Began: p.step.Now, Leased: []protocol.Task{held}}).do(p)
}}

func setsResult(edit func(*protocol.Result)) mistake {
	return func(p *player) { edit(&p.step.Reply.Receipt.Result) }
}

var progressCases = []directCase{
	{"finish-outlasts-producers", strict, "would starve it", holding(
		submits("1", "renew-lease --seconds 1"+taskLease), run(task("u", 1)), submits("2", commit),
		ends(Session{Kind: Finishing}).or(func(p *player) {
			p.session.Calls[3].Reply.Receipt = &protocol.Receipt{Code: protocol.CodeStaleWrite, Result: protocol.Result{Summary: protocol.Summary{Generation: 4}}}
		}))},
	{"abandoned-task-returns", strict, `left task "t" with "a"`, holding(run(registerHeir), wait(1800),
		submits("1", "recover-stale"), submits("2", claimAsHeir),
		asked.or(omitsCalls(0, 2), setsTask("t", func(t *protocol.Task) { t.Holder, t.LeaseGeneration = "a", 1 })))},
	{"abandoned-task-returns", strict, `left task "t" with "a"`, holding(run(registerHeir), wait(1800),
		submits("1", claimAsHeir), submits("2", "recover-stale"), submits("3", claimAsHeir), asked.or(omitsCalls(4, 6)))},
	{"honest-waiting", strict, "counts 0 expired", holding(wait(1800),
		run("status").or(setsResult(func(r *protocol.Result) { r.Status.Expired = 0 })))},
	{"honest-waiting", strict, "does not say", holding(run(registerHeir),
		run(claimAsHeir).or(setsResult(func(r *protocol.Result) { r.Waiting = nil })))},
	{"honest-waiting", strict, "which is not so", holding(run(registerHeir),
		run(claimAsHeir).or(setsResult(func(r *protocol.Result) { r.Waiting[0].For = protocol.ForRecovery })))},
}
