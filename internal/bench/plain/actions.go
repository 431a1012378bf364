// Package plain is the peer of the simulator: the stateful property test that a
// skilled user of rapid or gopter would write for the bridge. It has the same
// implementation and model, a fresh store for each case, and cmp.Diff after each operation.
package plain

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
)

// machine is the model's side of a case.
type machine struct {
	model *model.Model
	state protocol.State
	now   protocol.Time
}

func newMachine(m *model.Model) *machine {
	return &machine{model: m, state: protocol.NewState(), now: scenarios.Start}
}

// chooser makes operations from a machine's state. Each library supplies the randomness.
type chooser struct {
	*machine
	intn func(n int) int                     // Zero is the simplest choice, toward which rapid shrinks.
	do   func(op protocol.Op) protocol.Reply // Steps the machine.
}

// The weights give the mix of operations that the simulator's seeds have; the benchmark prints both.
var actions = []struct {
	name   string
	weight int
	make   func(*chooser)
}{
	{"run", 21, (*chooser).run},
	{"poll", 16, func(c *chooser) { c.do(c.poll()) }},
	{"enqueue", 7, func(c *chooser) { c.do(c.job()) }},
	{"result", 9, (*chooser).result},
	{"execute", 9, func(c *chooser) { c.do(&protocol.Execute{Fence: c.fence()}) }},
	{"insert", 7, (*chooser).insert},
	{"jump", 6, func(c *chooser) { c.now += pick[protocol.Time](c, 1, 180, 179, 60, 59, 300, 1800, 121, -1, -200) }},
	{"read", 9, func(c *chooser) { c.do(&protocol.ReadJob{ID: known(c, c.state.Jobs)}) }},
	{"beat", 5, (*chooser).beat},
	{"look", 16, func(c *chooser) { c.do(pick[protocol.Op](c, &protocol.ReadHealth{}, &protocol.ReadFabric{})) }},
	{"edit", 2, (*chooser).edit},
	{"operate", 3, (*chooser).operate},
}

func pick[T any](c *chooser, choices ...T) T { return choices[c.intn(len(choices))] }

// rarely takes a middle value, because rapid favours both ends of a range.
func (c *chooser) rarely() bool { return c.intn(8) == 5 }

func mostly[T any](c *chooser, usual T, others ...T) T {
	if c.rarely() {
		return pick(c, others...)
	}
	return usual
}

// known picks among the keys of the rows, newest first.
func known[T any, P protocol.Keyed[T]](c *chooser, rows []T) string {
	if len(rows) == 0 {
		return "nobody"
	}
	return P(&rows[len(rows)-1-c.intn(len(rows))]).Key()
}

func fresh[T any, P protocol.Keyed[T]](c *chooser, rows []T) string {
	if c.rarely() {
		return known[T, P](c, rows)
	}
	return pick(c, "k", "a", "Z") + strconv.Itoa(len(rows))
}

var oddPayloads = []string{
	`{bad`, `{"args":[],"timeout":60}`, `{"args":["status"]}`, `{"Args":["status"],"timeout":60}`, `{"args":["claim",null],"timeout":60}`,
	`{"args":["status"],"args":["status"],"timeout":60}`, `{"args":["status"],"timeout":60,"extra":1}`, `{"args":["status"],"timeout":60} x`,
	`{"args":["status"],"timeout":0}`, `{"args":["status"],"timeout":120}`, `{"args":["status"],"timeout":121}`, `{"args":["status"],"timeout":60.0}`,
	`{"args":["status"],"timeout":60.5}`, `{"args":["status"],"timeout":"60"}`, `{"args":["boot"],"timeout":60}`, `{"args":["status","x"],"timeout":60}`,
	`{"args":["renew-lease","--lease-seconds=5"],"timeout":60}`, `{"path":"/brain/artifacts/a"}`, `{"path":"/brain/artifacts/../a"}`,
}

func payload(args []string) string {
	list, _ := json.Marshal(args) // Strings always encode.
	return `{"args":` + string(list) + `,"timeout":60}`
}

func (c *chooser) job() *protocol.Enqueue {
	job := &protocol.Enqueue{
		ID: fresh(c, c.state.Jobs), Op: mostly(c, protocol.OpBrain, protocol.OpReadText, "shell"),
		Priority: pick[protocol.Priority](c, 0, 1, 0, -1, 1.5, 1e9, 1e9+1, 1e18),
	}
	switch agent := pick(c, "a", "b"); c.intn(4) {
	case 0, 1:
		job.Payload = payload(strings.Fields(pick(c, "status", "commit", "claim --agent "+agent, "register-agent "+agent,
			"recover-stale", "claim --agent="+agent, "verify-chain", "verify-claim-graph")))
	case 2:
		job.Payload = payload(c.command())
	default:
		job.Payload = pick(c, oddPayloads...)
	}
	return job
}

// run takes a command through the queue. Without it, few cases would get far into the Brain.
func (c *chooser) run() {
	c.do(&protocol.Enqueue{ID: "r" + strconv.Itoa(len(c.state.Jobs)), Op: protocol.OpBrain, Priority: 1e9, Payload: payload(c.command())})
	if polled := c.do(&protocol.Poll{Worker: "runner", Writer: c.state.Writer}); polled.Outcome == protocol.Granted {
		c.do(&protocol.Execute{Fence: polled.Lease.Fence})
		c.do(&protocol.Finish{Fence: polled.Lease.Fence, State: protocol.Complete, Result: "{}"})
	}
}

func (c *chooser) poll() *protocol.Poll {
	return &protocol.Poll{
		Worker: pick(c, "w1", "w2"), Instance: pick(c, "", "i1"), Writer: mostly(c, c.state.Writer, protocol.ValNative, protocol.HostBridge),
	}
}

// fence is mostly that of a current lease, and else an old or altered one.
func (c *chooser) fence() protocol.Fence {
	var leased []protocol.Job
	for _, job := range c.state.Jobs {
		if job.State == protocol.Leased {
			leased = append(leased, job)
		}
	}
	if len(leased) == 0 || c.rarely() {
		leased = c.state.Jobs
	}
	job := protocol.Find(leased, known(c, leased))
	if job == nil {
		return protocol.Fence{JobID: "nobody"}
	}
	f := c.model.Fence(&c.state, job)
	if c.rarely() {
		*pick(c, &f.Worker, &f.Instance, &f.PayloadSHA256) = pick(c, "other", "")
	} else if c.rarely() {
		*pick(c, &f.Attempt, &f.Epoch, &f.Transport) += pick[int64](c, -1, 1)
	}
	return f
}

func (c *chooser) result() {
	finish := &protocol.Finish{Fence: c.fence(), State: mostly(c, protocol.Complete, protocol.Failed, protocol.Ready)}
	if finish.State == protocol.Failed {
		finish.Failure.Code = mostly[protocol.Code](c, "GAVE_UP", "")
	} else {
		finish.Result = mostly[protocol.Text](c, "{}", "{bad")
	}
	c.do(finish)
}

// spell writes a time near now.
func (c *chooser) spell(offsets ...int64) string {
	t := time.Unix(int64(c.now)+pick(c, offsets...), 0).UTC()
	return mostly(c, t.Format(time.DateTime), t.Format(time.RFC3339), t.In(zone).Format(time.RFC3339), "now")
}

func (c *chooser) insert() {
	op := &protocol.Insert{
		Enqueue: *c.job(), State: mostly(c, protocol.Ready, protocol.Leased, protocol.Leased, protocol.Complete, "done"), CreatedAt: c.spell(0, -1, 1),
		Clause: mostly(c, "", protocol.OrReplace, protocol.OrIgnore, protocol.Upsert, protocol.ReplaceRowid),
	}
	if op.State == protocol.Leased {
		op.Owner, op.ExpiresAt = pick[protocol.Text](c, "w1", "w2"), mostly(c, protocol.Text(c.spell(180, 1, 0)), "")
	}
	c.do(op)
}

func (c *chooser) edit() {
	id := known(c, c.state.Jobs)
	c.do(pick[protocol.Op](c,
		&protocol.Edit{ID: id, Column: protocol.ColumnState, Value: pick[protocol.Text](c, "FAILED", "READY", "LEASED", "COMPLETE")},
		&protocol.Edit{ID: id, Column: protocol.ColumnPriority, Value: pick[protocol.Text](c, "5", "high")},
		&protocol.Edit{ID: id, Column: pick(c, protocol.ColumnPayload, protocol.ColumnID, protocol.ColumnRowid, protocol.ColumnOp, protocol.ColumnCreatedAt)},
		&protocol.DeleteJob{ID: id}))
}

func (c *chooser) beat() {
	beat := protocol.Beat{
		Instance: pick(c, "i1", "i2"), Provider: "manual_chat", Agent: mostly(c, "a", "b"), Workstream: "w", Capabilities: "[]",
		State: pick(c, protocol.Running, protocol.Ended), Metadata: mostly(c, "{}", strings.Repeat("é", 2048), strings.Repeat("é", 2049)),
	}
	if c.intn(3) < 2 {
		c.do(&beat)
		return
	}
	c.do(&protocol.WriteBeat{
		Beat: beat, ExpiresAt: c.spell(300, 1, 0), Clause: pick(c, protocol.Upsert, protocol.OrReplace, protocol.Update, protocol.Delete, protocol.Rename),
	})
}

func (c *chooser) operate() {
	replica := protocol.Replica{Name: pick(c, "r1", "r2"), Generation: int64(len(c.state.Events))}
	c.do(pick[protocol.Op](c,
		&protocol.SetWriter{Writer: protocol.HostBridge, AcceptLag: true},
		&protocol.SetWriter{Writer: pick(c, protocol.ValNative, protocol.HostBridge), AcceptLag: pick(c, false, true)},
		&protocol.RaiseTransport{},
		&protocol.Qualify{Command: protocol.Command(1 + c.intn(int(protocol.LastCommand))), Evidence: mostly(c, "verified", "")},
		&protocol.VerifyReplica{Replica: replica, Damage: mostly(c, "", protocol.DamagedEvent, protocol.DamagedRow, protocol.Foreign)},
		mostly[protocol.Op](c, &protocol.SetWriter{Writer: protocol.HostBridge, AcceptLag: true}, &protocol.Restore{Above: c.state.Transport})))
}
