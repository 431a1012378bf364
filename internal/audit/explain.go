package audit

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/reports"
)

// explain starts with what needs action, and goes on with what an operator whose jobs stay READY needs first.
func (q *queue) explain() []reports.Finding {
	l := q.walk()
	findings := []reports.Finding{q.why(l), q.next(l)}
	listed := func(list *listing, topic, format string) {
		if list.count > 0 {
			findings = append(findings, list.finding(topic, fmt.Sprintf(format, counted(list.count, "job"))))
		}
	}
	toReconcile := func(list *listing, noun, topic, format string) {
		if listed(list, topic, format); list.count > 0 {
			findings[len(findings)-1].Alert = counted(list.count, noun) + " must be reconciled"
		}
	}
	listed(&l.places, "The line", "%s, by rank.")
	listed(&q.unranked, "Out of line", "%s cannot be ranked, for want of a readable priority or created_at. The line leaves out whatever they would hold.")
	listed(&l.rejected, "To be rejected", "%s will fail at dispatch, and never reach the Brain.")
	listed(q.leases(), "Active leases", "%s, by worker.")
	toReconcile(&q.expired, "expired lease", "Expired leases", "The next poll fails %s with "+string(protocol.CodeLeaseExpired)+". Reconcile before retrying under a new ID.")
	toReconcile(q.unknownOutcomes(), "unknown outcome", "Unknown outcomes", "%s FAILED, yet may have taken effect (L5). Reconcile before retrying under a new ID. The latest come first.")
	listed(&q.overCap, "Over the cap", "A priority above 1,000,000,000 counts as just that, and ties go by age (S1). This concerns %s.")
	if n := q.expiredTasks.count; n > 0 {
		findings = append(findings, q.expiredTasks.finding("Expired task leases", fmt.Sprintf(
			"Until recover-stale runs, nobody can have %s, or any task that shares a write resource (B5). The client submits it when an agent next asks for work.", counted(n, "task"))))
	}
	if q.unnumbered {
		findings = append(findings, l.rowOrder())
	}
	findings = append(findings, q.fleet()...)
	findings = append(findings, q.assumptions())
	calm := func(f reports.Finding) bool { return f.Alert == "" }
	alerts := slices.DeleteFunc(slices.Clone(findings), calm)
	return append(alerts, slices.DeleteFunc(findings, func(f reports.Finding) bool { return !calm(f) })...)
}

func counted(n int64, noun string) string { return english.Plural(int(n), noun, "") }

// when is like "2027-01-02 12:00:00 (5 minutes ago)".
func (q *queue) when(t protocol.Time) string {
	return fmt.Sprintf("%s (%s)", t, humanize.RelTime(time.Unix(int64(t), 0), time.Unix(int64(q.now), 0), "ago", "from now"))
}

func (q *queue) why(l *line) reports.Finding {
	var counts []string
	for _, state := range states {
		counts = append(counts, humanize.Comma(q.byState[state])+" "+string(state))
	}
	f := reports.Finding{Topic: "Why jobs wait", Text: strings.Join(counts, ", ") + "."}
	add := func(format string, args ...any) { f.Items = append(f.Items, fmt.Sprintf(format, args...)) }
	if q.byState[protocol.Ready] == 0 {
		f.Topic = "No job waits"
	}
	if text, alert := q.executor(l); text != "" {
		add("%s", text)
		f.Alert = alert
	}
	if q.tally.of(singleFlight).violations.count > 0 {
		add("A worker with two active leases gets a conflict on every poll, and no job, until they finish or expire (L1). See single-flight.")
	}
	if len(q.active) > 0 && l.oldest != nil {
		add("A worker takes no job while it holds an active lease (L2). The queue has %s.", counted(int64(len(q.active)), "active lease"))
	}
	if n := l.held["S3"]; n > 0 {
		add("The commit %s, which is %s, holds %s until it ends (S3).", name(l.barrier.ID), l.barrier.State, counted(n, "later admission job"))
	}
	if n := l.held["S4"]; n > 0 {
		add("A registration of the same agent and second holds %s (S4).", counted(n, "claim"))
	}
	if l.oldest != nil {
		add("The oldest READY job is %s, created at %s.", q.label(l.oldest), q.when(l.oldest.CreatedAt))
	}
	return f
}

// executor says whether anything polls: from the workers' table, or else from what a poll would have changed.
func (q *queue) executor(l *line) (text, alert string) {
	const seemsDown = "no worker seems to be polling"
	writer := q.state.Writer
	if !q.has[workerTable] {
		switch {
		case q.expired.count > 0:
			return fmt.Sprintf("No worker seems to be polling: a poll would have failed %s. Check /health and the executor.", counted(q.expired.count, "expired lease")), seemsDown
		case len(q.active) == 0 && l.next != nil && q.now-q.newest >= protocol.HealthyPollSeconds:
			return fmt.Sprintf("No worker seems to be polling: a job could run, none is leased, and no row has changed since %s. Check /health and the executor.", q.when(q.newest)), seemsDown
		}
		return "", ""
	}
	latest, other := q.lastPolls()
	text = fmt.Sprintf("The executor is %s (A3): ", q.health.ExecutorState)
	if latest == nil {
		text += fmt.Sprintf("no worker is on record for the writer %s.", writer)
	} else {
		text += fmt.Sprintf("the last poll for the writer %s was by %s at %s.", writer, name(latest.ID), q.when(latest.PolledAt))
	}
	if q.health.ExecutorState != protocol.Down {
		return text, ""
	}
	if other != nil && (latest == nil || other.PolledAt > latest.PolledAt) {
		text += fmt.Sprintf(" Worker %s polled for %s at %s, but only the writer is served (L1).", name(other.ID), name(other.Writer), q.when(other.PolledAt))
	}
	return text + " Nothing runs until an executor polls.", "the executor is down"
}

// lastPolls returns the worker that last polled for the writer, and the one that last polled for another. Either may be nil.
func (q *queue) lastPolls() (latest, other *protocol.Worker) {
	for _, worker := range q.state.Workers {
		switch served := worker.Writer == q.state.Writer; {
		case served && (latest == nil || worker.PolledAt > latest.PolledAt):
			latest = &worker
		case !served && (other == nil || worker.PolledAt > other.PolledAt):
			other = &worker
		}
	}
	return latest, other
}

func (q *queue) next(l *line) reports.Finding {
	f := reports.Finding{Topic: "What runs next", Text: "Nothing: a free worker's poll would come back empty."}
	if l.next != nil {
		f.Text = fmt.Sprintf("%s, when a free worker polls for %s.", q.label(l.next), q.state.Writer)
	} else if len(l.ahead) > 0 {
		f.Text = "Nothing: every job that is not held fails dispatch."
	}
	if q.expired.count > 0 {
		f.Items = append(f.Items, fmt.Sprintf("First the poll fails %s, which will then hold nothing back.", counted(q.expired.count, "expired lease")))
	}
	if len(l.ahead) > 0 {
		f.Items = append(f.Items, fmt.Sprintf("Before that, dispatch rejects %s, one a poll, starting with %s: %s.",
			counted(int64(len(l.ahead)), "job"), q.label(l.ahead[0]), l.ahead[0].Code))
	}
	return f
}

func (q *queue) leases() *listing {
	var list listing
	for i := range q.active {
		list.add(func() string {
			job := &q.active[i]
			return fmt.Sprintf("worker %s holds %s until %s", name(job.Owner), q.label(job), q.when(job.ExpiresAt))
		})
	}
	return &list
}

func (q *queue) describeExpired(job *protocol.Job) string {
	expiry := "has no readable expiry"
	if job.ExpiresAt != 0 && job.ExpiresAt != unreadable {
		expiry = "expired at " + q.when(job.ExpiresAt)
	}
	text := fmt.Sprintf("%s, leased to %s, %s", q.label(job), name(job.Owner), expiry)
	return text + q.settlement(job)
}

func (q *queue) unknownOutcomes() *listing {
	var list listing
	for i := range q.unknown {
		list.add(func() string {
			job := &q.unknown[i]
			return fmt.Sprintf("%s failed with %s%s", name(job.ID), job.Code, q.settlement(job))
		})
	}
	list.count = q.unknownCount
	return &list
}

// settlement is what the job's receipt says of its effect (L5).
func (q *queue) settlement(job *protocol.Job) string {
	switch code, found := q.receipts[job.ID]; {
	case !q.has[receiptTable]:
		return ""
	case found && code == "":
		return "; its receipt shows that it took effect, so do not retry it"
	case found:
		return fmt.Sprintf("; its receipt shows that the Brain refused it with %s", code)
	case job.Code == protocol.CodeRestored:
		return "; it has no receipt, but may have run in the history that the restore lost"
	}
	return "; it has no receipt, so it took no effect"
}

func (l *line) rowOrder() reports.Finding {
	const topic = "Row order"
	if l.tied.count == 0 {
		return reports.Finding{Topic: topic, Text: "The file has no rowids, but no job's place or hold depends on them."}
	}
	next := "What runs next is the same in any order."
	if l.nextTied {
		next = "What runs next may depend on it too."
	}
	return l.tied.finding(topic, "The file has no rowids, so the order of its rows stands in for them. That decides only the holds below, "+
		"on jobs created in the same second as the oldest open commit (S3). "+next+" To be sure, export SELECT rowid, * instead.")
}

func (q *queue) fleet() (findings []reports.Finding) {
	if q.has[agentTable] || q.has[heartbeatTable] {
		fabric := model.Fabric(&q.state, q.now)
		var parts []string
		if q.has[agentTable] {
			parts = append(parts, counted(fabric.RecentAgentCount, "agent")+" named in the last 30 minutes")
		}
		if q.has[heartbeatTable] {
			parts = append(parts, counted(fabric.LiveInstanceCount, "live instance"))
		}
		capacity, lacking := counted(fabric.Capacity, "agent"), ""
		for _, table := range []string{agentTable, heartbeatTable} {
			if !q.has[table] {
				capacity, lacking = "At least "+capacity, " The table "+table+" is absent or could not be read, and may show more."
			}
		}
		if lacking != "" && fabric.Capacity == 0 {
			capacity = "Unknown"
		}
		live := listing{count: fabric.LiveInstanceCount}
		for _, instance := range fabric.LiveInstances {
			live.items = append(live.items, fmt.Sprintf("instance %s of agent %s, until %s", name(instance.Instance), name(instance.Agent), q.when(instance.ExpiresAt)))
		}
		findings = append(findings, live.finding("Capacity", fmt.Sprintf("%s: %s (H4).", capacity, strings.Join(parts, ", and "))+lacking))
	}
	if q.has[replicaTable] && q.has[eventTable] {
		d := model.Durability(q.generation, q.state.Replicas)
		text := fmt.Sprintf("%s: the Brain is at generation %d, and no replica is verified (A4).", d.State, d.Canonical)
		if d.Lag != nil {
			text = fmt.Sprintf("%s: the Brain is at generation %d, and the best of %s at %d, a lag of %d (A4).",
				d.State, d.Canonical, counted(d.Replicas, "verified replica"), *d.MaxVerified, *d.Lag)
		}
		findings = append(findings, reports.Finding{Topic: "Durability", Text: text})
	}
	return findings
}

func (q *queue) assumptions() reports.Finding {
	f := reports.Finding{Topic: "Assumed", Text: fmt.Sprintf("The time is %s UTC.", q.now)}
	if gap := q.now - q.newest; q.newest > 0 && (gap > protocol.QueueLeaseSeconds || gap < -protocol.HealthyPollSeconds) {
		f.Items = []string{fmt.Sprintf("The last change to a job was at %s. If this is an export or a copy, pass the time that it was made as --now.", q.when(q.newest))}
	}
	f.Items = slices.Concat(f.Items, q.assumed)
	return f
}

func (q *queue) notChecked() []string {
	var lacking []string
	for _, part := range []struct {
		known bool
		what  string
	}{
		{q.has[workerTable], "executor health"},
		{q.has[agentTable] || q.has[heartbeatTable], "capacity"},
		{q.has[taskTable], "task leases"},
		{q.has[replicaTable] && q.has[eventTable], "durability"},
	} {
		if !part.known {
			lacking = append(lacking, part.what)
		}
	}
	notes := []string{"the invariants that need a history, and the Brain's own tables, apart from task leases"}
	if len(lacking) > 0 {
		notes = append(notes, strings.Join(lacking, ", ")+": the file lacks the tables, or they could not be read")
	}
	return append(notes, q.unread...)
}
