package properties

import "bridgecheck/model/protocol"

func beat(state protocol.InstanceState) *protocol.Beat {
	return &protocol.Beat{Instance: "i", Agent: "a", State: state}
}

func setsHeartbeat(edit func(*protocol.Heartbeat)) mistake {
	return func(p *player) { edit(&p.state.Heartbeats[0]) }
}

var (
	readHealth = do(&protocol.ReadHealth{})
	replicate  = do(&protocol.VerifyReplica{Replica: protocol.Replica{Name: "r"}})
)

var authorityCases = []directCase{
	{"deposed-writer", strict, "was served", []act{
		enqueue("a", 0, "status"), do(&protocol.Poll{Worker: "w", Writer: protocol.HostBridge}).or(takes("a"))}},
	{"deposed-writer", strict, "outlived its epoch", leased(toHost.or(makes(protocol.Leased)))},
	{"orderly-handover", strict, "from 2 to 2", []act{toHost.or(func(p *player) { p.state.Epoch-- })}},
	{"honest-health", strict, "are DOWN", []act{
		poll("w"), wait(60), readHealth.or(func(p *player) { p.step.Reply.Health.ExecutorState = protocol.Healthy })}},
	{"honest-durability", strict, "misreported as CURRENT", []act{
		replicate, run(register), readHealth.or(func(p *player) { p.step.Reply.Health.Durability.State = protocol.Current })}},
	{"safe-restore", strict, "but is READY", []act{enqueue("a", 0, "status"), do(&protocol.Restore{}).or(makes(protocol.Ready))}},

	{HeartbeatNoAuthority, strict, "changed the queue", leased(do(beat(protocol.Running)).or(setsJob("a", func(j *protocol.Job) { j.ExpiresAt++ })))},
	{"ended-final", strict, "was ENDED", []act{
		do(beat(protocol.Ended)), do(beat(protocol.Running)).or(setsHeartbeat(func(h *protocol.Heartbeat) { h.State = protocol.Running }))}},
	{"heartbeat-terms", strict, "301 seconds", []act{do(beat(protocol.Running)).or(setsHeartbeat(func(h *protocol.Heartbeat) { h.ExpiresAt++ }))}},
	{"capacity", strict, "capacity is 2", []act{
		run(register), do(beat(protocol.Running)), do(&protocol.ReadFabric{}).or(func(p *player) { p.step.Reply.Fabric.Capacity++ })}},
}
