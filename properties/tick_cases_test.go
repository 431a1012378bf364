package properties

import (
	"slices"
	"strconv"

	"bridgecheck/model/protocol"
)

// request is one transaction of the tick that is under way. The model carries out the acts, and the checker sees only what they changed.
func request(acts ...act) act {
	return act{do: func(p *player) {
		var before protocol.State
		before.CopyFrom(&p.state)
		checker := p.checker
		p.checker = NewChecker(nil)
		p.soundly(func() {
			for _, a := range acts {
				a.do(p)
			}
		})
		p.checker, p.step.Before = checker, &before
		p.makeMistakes()
		op := &protocol.Tick{Poll: protocol.Poll{Worker: "w", Writer: protocol.ValNative}}
		step := Step{Before: &before, After: &p.state, Now: p.step.Now, Op: op}
		if acts == nil {
			step.Reply = &protocol.Reply{}
		}
		p.found = append(p.found, p.tick.Check(step)...)
	}}
}

var (
	startsTick = act{do: func(p *player) { p.tick = p.checker.Begin(&p.state, p.step.Now) }}
	leasesJob  = request(do(&protocol.Poll{Worker: "w", Writer: protocol.ValNative}))
	endsTick   = request()
	isFaulted  = act{do: func(p *player) { p.tick.Faulted = true }}
	runsJob    = request(execute, act{do: func(p *player) {
		if receipt := protocol.Find(p.state.Receipts, p.latestLease("").JobID); receipt != nil && receipt.Code != "" {
			failWith(receipt.Code, "").do(p)
		} else {
			complete.do(p)
		}
	}})
)

// takesJob is a history in which a tick leases the job a, which has the command.
func takesJob(command string, then ...act) []act {
	return append([]act{enqueue("a", 0, command), startsTick, leasesJob}, then...)
}

// whileHolding begins a history with ticks after which the agent a holds the task t, in a workstream at generation 2.
func whileHolding(history []act) (all []act) {
	for i, command := range []string{register, task("t", 1), claim} {
		all = append(all, enqueue(strconv.Itoa(i), 0, command), startsTick, leasesJob, runsJob)
	}
	return append(all, history...)
}

func addsAgent(p *player) { p.state.Agents = append(p.state.Agents, protocol.Agent{ID: "z"}) }

func saysHealth(state protocol.WorkerState) mistake {
	return func(p *player) { p.step.Reply.Health.ExecutorState = state }
}

// overtakes is a history in which a tick runs the job b after the job a, or else while another worker still has that.
func overtakes(first, second string) []act {
	return []act{enqueue("a", 0, first), enqueue("b", 9, second), poll("v"), execute.or(changesNothing), complete.or(changesNothing), startsTick,
		leasesJob.or(takes("b")), runsJob.or(changesNothing, completesSecond)}
}

const renew = "renew-lease --seconds 1900" + taskLease

var (
	toNative        = do(&protocol.SetWriter{Writer: protocol.ValNative, AcceptLag: true})
	renewsAnyway    = setsTask("t", func(t *protocol.Task) { t.ExpiresAt += 1900 })
	commitsAnyway   = makesTask("t", protocol.TaskDone, "")
	completesSecond = setsJob("b", func(job *protocol.Job) { job.State = protocol.Complete })
	secondAgent     = run("register-agent b --workstream w --role r --type CHAT --capabilities []")
)

var tickCases = []directCase{
	{"pair-execution", given, "before its registration", overtakes(register, claim)},
	{"barrier-execution", given, "before the older commit", []act{enqueue("a", 0, commit), enqueue("b", 9, "status"), poll("v").or(changesNothing),
		complete.or(changesNothing), startsTick, leasesJob.or(takes("b")), runsJob.or(changesNothing, completesSecond)}},
	{"no-queue-resurrection", given, "was accepted at", takesJob("status", wait(181), request(wait(0)), runsJob.or(makes(protocol.Complete)))},
	{"result-kept", given, "left it LEASED", takesJob("status", runsJob.or(changesNothing), endsTick)},
	{"invalid-never-runs", given, "is COMPLETE", []act{enqueue("a", 0, "boot"), startsTick, leasesJob.or(makes(protocol.Complete))}},
	{"execute-fence", given, "already FAILED", takesJob(register, wait(181), poll("v"), runsJob.or(addsAgent))},
	{"at-most-one-effect", given, "twice", whileHolding(takesJob(renew, isFaulted, runsJob, endsTick.or(renewsAnyway)))},
	{"at-most-one-effect", given, "has not taken effect", takesJob(register, isFaulted, runsJob.or(func(p *player) { p.state.Agents = nil }), endsTick)},

	{"generation-guard", given, "against generation 1", whileHolding(takesJob(commit[:len(commit)-1]+"1", runsJob.or(commitsAnyway)))},
	{"generation-guard", given, "without the code", whileHolding(takesJob(commit[:len(commit)-1]+"1", runsJob.or(storesError("no"))))},
	{"no-task-resurrection", given, "expired at", whileHolding(append([]act{wait(1799)}, takesJob(renew, wait(2), runsJob.or(renewsAnyway))...))},
	{"no-task-resurrection", given, "does not name the lease", whileHolding(takesJob(renew+"0", runsJob.or(renewsAnyway)))},
	{"exact-recovery", given, "left task", whileHolding(append([]act{wait(1801)}, takesJob("recover-stale", runsJob.or(func(p *player) {
		p.state.Tasks = slices.Clone(p.step.Before.Tasks)
	}))...))},
	{"one-holder", given, `passed from "a" to "b"`, whileHolding(append([]act{secondAgent},
		takesJob("claim --agent b", runsJob.or(makesTask("t", protocol.TaskLeased, "b")))...))},
	{"one-holder", given, "never held", whileHolding(append([]act{secondAgent},
		takesJob("claim --agent b", runsJob.or(func(p *player) { protocol.Find(p.state.Receipts, "a").Result.Task = "t" }))...))},
	{"workstream-generations", given, "no other commit stale", whileHolding(takesJob(commit, runsJob.or(func(p *player) { p.state.Workstreams[0].Generation-- })))},
	{"chain-integrity", given, "found a fault", whileHolding(takesJob("verify-chain",
		runsJob.or(func(p *player) { protocol.Find(p.state.Receipts, "a").Code = protocol.CodeOfItsOwn })))},

	{"deposed-writer", given, "while the writer was", []act{enqueue("a", 0, "status"), startsTick, toHost, leasesJob.or(takes("a"))}},
	{"deposed-writer", given, "took effect in epoch 4", takesJob(register, toHost, toNative, runsJob.or(addsAgent))},
	{"orderly-handover", given, "from 2 to 2", []act{toHost.or(func(p *player) { p.state.Epoch-- })}},
	{"honest-health", given, "has not run for", []act{poll("w"), enqueue("a", 0, "status"), wait(61), readHealth.or(saysHealth(protocol.Healthy))}},
	{"honest-health", given, "no host worker", []act{toHost, readHealth.or(saysHealth(protocol.Healthy))}},
	{"honest-health", given, "just emptied", append([]act{toHost, readHealth, toNative}, takesJob("status", runsJob, endsTick, readHealth.or(saysHealth(protocol.Down)))...)},
	{"honest-health", given, "as CURRENT", []act{run(register), toHost, readHealth.or(func(p *player) { p.step.Reply.Health.Durability.State = protocol.Current })}},

	{HeartbeatNoAuthority, given, "changed the queue", holding(do(beat(protocol.Running)).or(renewsAnyway))},
	{"ended-final", given, "was ENDED", []act{
		do(beat(protocol.Ended)), do(beat(protocol.Running)).or(setsHeartbeat(func(h *protocol.Heartbeat) { h.State = protocol.Running }))}},
	{"heartbeat-terms", given, "361 seconds", []act{do(beat(protocol.Running)).or(setsHeartbeat(func(h *protocol.Heartbeat) { h.ExpiresAt += 61 }))}},
	{"capacity", given, "counts 1 live", []act{do(beat(protocol.Ended)), do(&protocol.ReadFabric{}).or(func(p *player) { p.step.Reply.Fabric.LiveInstanceCount++ })}},
}
