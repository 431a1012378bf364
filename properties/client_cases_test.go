package properties

import "bridgecheck/model/protocol"

var (
	succeeds = ends(Session{Kind: Submitting, Succeeded: true})
	timesOut = failWith(protocol.CodeTimeout, "")

	// upToJoined is the calls of an agent that joins. Each job takes two: its insert, and the read of its end.
	upToJoined = []act{poll("w"), calls(&protocol.ReadHealth{}), submits("1", "status"), submits("2", "verify-chain"), submits("3", "verify-claim-graph"),
		submits("4", register), calls(beat(protocol.Running)), calls(&protocol.ReadFabric{}), submits("5", claim)}
	joined = ends(Session{Kind: Joining, Succeeded: true})

	upToFinished = holding(submits("1", "renew-lease --seconds 60"+taskLease), submits("2", commit),
		submits("3", "verify-chain"), submits("4", "verify-claim-graph"), submits("5", claim), calls(beat(protocol.Running)))
	finished = ends(Session{Kind: Finishing, Succeeded: true, Done: "2"})
)

func followedBy(history []act, last ...act) []act {
	return append(append([]act{}, history...), last...)
}

func alsoInserts(id, command string) mistake {
	return func(p *player) { p.session.Calls = append(p.session.Calls, Call{Op: jobWith(id, 0, command)}) }
}

var clientCases = []directCase{
	{"reports-receipt", strict, `should be "UNKNOWN_AGENT"`, []act{
		enqueue("a", 0, claim), recorded(poll("w")), recorded(execute), recorded(failWith(protocol.CodeUnknownAgent, "")),
		ends(Session{Kind: Working}).or(func(p *player) { p.session.Calls[2].Op = &protocol.Finish{State: protocol.Complete} })}},
	{"join-order", strict, "joining went [health status verify-claim-graph", followedBy(upToJoined, joined.or(omitsCalls(3, 5)))},
	{"join-order", strict, "joining went []", followedBy(upToJoined, joined.or(omitsCalls(0, 13)))},
	{"safe-retry", strict, "may have taken effect", []act{submits("1", register, poll("w"), execute, timesOut), succeeds.or(alsoInserts("2", register))}},
	{"safe-retry", strict, "did not retry", []act{submits("1", register, poll("w"), timesOut), submits("2", register), succeeds.or(omitsCalls(2, 4))}},
	{"causal-submission", strict, "was seen to end", []act{submits("1", register), submits("2", claim), succeeds.or(omitsCalls(1, 2))}},
	{"checked-before-insert", strict, "UNKNOWN_COMMAND", []act{ends(Session{Kind: Submitting}).or(alsoInserts("1", "boot"))}},
	{"honest-finish", strict, "has committed it", holding(submits("1", commit),
		ends(Session{Kind: Finishing, Task: "t", LeaseGeneration: 1, Earlier: []*protocol.Enqueue{jobWith("1", 0, commit)}}).
			or(func(p *player) { p.session.DeniesCommit = true }))},
	{"finish-order", strict, "finishing went", followedBy(upToFinished, finished.or(omitsCalls(4, 8)))},
	{"finish-order", strict, "before its ID was saved", followedBy(upToFinished, finished.or(func(p *player) { p.session.Unsaved = "2" }))},
	{"agent-keeps-track", strict, "did not refresh", followedBy(upToFinished, finished.or(omitsCalls(10, 11)))},
	{"agent-keeps-track", strict, `but it says "t"`, followedBy(upToFinished, finished.or(func(p *player) { p.session.Holds = "t" }))},
	{"agent-keeps-track", strict, "its commit the priority 0", followedBy(upToFinished, finished.or(func(p *player) { p.session.Calls[2].Op.(*protocol.Enqueue).Priority = 0 }))},
	{"causal-submission", strict, "outcome as unknown", []act{submits("0", "status"), submits("1", register), succeeds.or(func(p *player) { p.session.Unknown = "1" })}},
	{"causal-submission", strict, "nothing was submitted", []act{submits("1", register), submits("2", claim), succeeds.or(func(p *player) { p.session.DeniesSubmission = true })}},
	{"finish-order", strict, "without ending", followedBy(upToFinished,
		finished, calls(beat(protocol.Ended)), ends(Session{Kind: Leaving, Succeeded: true}).or(omitsCalls(0, 12)))},
}
