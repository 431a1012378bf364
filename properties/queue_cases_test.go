package properties

import "bridgecheck/model/protocol"

// leased is a history that begins with the job a, leased to the worker w.
func leased(then ...act) []act { return append([]act{enqueue("a", 0, "status"), poll("w")}, then...) }

func storesResult(result protocol.Text) mistake {
	return setsJob("a", func(job *protocol.Job) { job.Result = result })
}

func storesError(text protocol.Text) mistake {
	return setsJob("a", func(job *protocol.Job) { job.Error = text })
}

var (
	completes = []mistake{makes(protocol.Complete), answers(protocol.OK)}
	// secondLease hands the worker w the lease on a second job, by plain SQL.
	secondLease = []act{enqueue("b", 0, "status"), poll("v"), do(&protocol.Edit{ID: "b", Column: protocol.ColumnOwner, Value: "w"})}
)

var queueCases = []directCase{
	{"unique-id", both, "was accepted", []act{enqueue("a", 0, "status"), enqueue("a", 0, "status").or(answers(protocol.OK))}},
	{"unique-id", strict, "malformed", []act{
		do(&protocol.Insert{Enqueue: *jobWith("a", 0, "status"), State: protocol.Ready, CreatedAt: "2027-02-30 12:00:00"}).or(answers(protocol.OK))}},
	{"unique-id", given, "valid and new", []act{
		enqueue("a", 0, "status"), enqueue("a", 0, "status"), enqueue("b", 0, "status").or(changesNothing, answers(protocol.Refused))}},
	{"payload-identity", both, "a fixed column", []act{enqueue("a", 0, "status"), poll("w").or(setsJob("a", func(j *protocol.Job) { j.Payload += " " }))}},
	{"terminal-final", both, "was COMPLETE", leased(complete, completeAs("", "1").or(storesResult("1")))},
	{"consistent-rows", strict, "has no result", leased(complete.or(storesResult("")))},
	{"consistent-rows", snapshot, "has a result", audited(leased(wait(1).or(storesResult("1")))...)},
	{"invalid-never-runs", both, "dispatch must refuse", []act{enqueue("a", 0, "boot"), poll("w").or(takes("a"))}},
	{"invalid-never-runs", snapshot, "is COMPLETE", audited(leased(complete.or(setsJob("a", func(j *protocol.Job) { j.Payload = "{}" })))...)},

	{"single-flight", both, "active leases on both", leased(enqueue("b", 0, "status"), poll("w").or(takes("b")))},
	{"single-flight", snapshot, "active leases on both", audited(leased(
		enqueue("b", 0, "status"), poll("v").or(setsJob("b", func(j *protocol.Job) { j.Owner = "w" })))...)},
	{"no-redelivery", both, "leased again", leased(poll("v").or(takes("a")))},
	{"duplicates-fail-closed", both, "holds two", append(leased(secondLease...), enqueue("c", 0, "status"), poll("w").or(takes("c")))},
	{"lease-terms", both, "179 seconds", []act{enqueue("a", 0, "status"), poll("w").or(setsJob("a", func(j *protocol.Job) { j.ExpiresAt-- }))}},
	{"expiry-sweep", both, "left it LEASED", leased(wait(181), poll("v").or(changesNothing))},

	{"pair-selection", both, "its registration", []act{enqueue("r", 0, register), enqueue("c", 9, claim), poll("w").or(takes("c"))}},
	{"pair-execution", strict, "executed before its registration", []act{
		enqueue("r", 0, register), enqueue("c", 9, claim), poll("w").or(takes("c")), execute, complete, poll("w"), execute}},
	{"commit-barrier", both, "the older commit", []act{enqueue("c", 0, commit), enqueue("s", 9, "status"), poll("w").or(takes("s"))}},
	{"barrier-execution", strict, "executed before the older commit", []act{
		enqueue("c", 0, commit), enqueue("s", 9, "status"), poll("w").or(takes("s")), execute, complete, poll("w"), execute}},
	{"recovery-first", both, "ahead of the recover-stale", []act{enqueue("a", 0, "status"), enqueue("b", 0, "recover-stale"), poll("w").or(takes("a"))}},
	{"priority-order", both, "which nothing held", []act{enqueue("a", 1e9, "status"), enqueue("b", 2e9, "status"), poll("w").or(takes("b"))}},
	{"no-idle-poll", both, "nothing held", []act{enqueue("a", 0, "status"), poll("w").or(changesNothing, answers(protocol.Empty))}},
	{Drains, both, "still LEASED", leased(complete, drained.or(makes(protocol.Leased)))},

	{"no-queue-resurrection", both, "its lease expired", leased(wait(181), complete.or(completes...))},
	{"result-fence", both, `by worker "v" was accepted`, leased(completeAs("v", "{}").or(completes...))},
	{"result-fence", both, "rightful owner was refused", leased(completeAs("v", "{}"), complete.or(changesNothing, answers(protocol.Refused)))},
	{"execute-fence", strict, "the worker differs", leased(executeAs("v").or(answers(protocol.OK)))},
	{"result-kept", both, "result_json", leased(completeAs("", `{"answer":"yes"}`).or(storesResult(`{"answer":"no"}`)))},
	{"result-kept", both, `with "disk"`, leased(failWith("FULL", "disk").or(storesError(`{"code":"FULL"}`)))},
	{"at-most-one-effect", strict, "already settled", []act{
		enqueue("a", 0, register), poll("w"), execute, execute.or(func(p *player) { p.state.Agents[0].SeenAt++ })}},

	{"refusal-changes-nothing", strict, "yet changed", leased(completeAs("v", "{}").or(storesResult("{}")))},
	{"atomic-operation", strict, "two transactions", []act{enqueue("a", 0, "status").or(func(p *player) { p.step.ChangedEarlier = true })}},
}
