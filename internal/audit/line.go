package audit

import (
	"fmt"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// line is the READY jobs, as the model orders them.
type line struct {
	places   listing
	held     map[protocol.RuleID]int64
	barrier  *protocol.Job // The commit that holds jobs, if one does.
	oldest   *protocol.Job
	next     *protocol.Job   // The first that a poll would lease.
	rejected listing         // The jobs that dispatch would fail.
	ahead    []*protocol.Job // Those of them that rank above next.

	tied     listing // The jobs whose hold depends on rowids (S3).
	nextTied bool    // Whether one of them is next, or ranks above it.
}

func (q *queue) walk() *line {
	l := &line{held: map[protocol.RuleID]int64{}}
	places := q.model.Line(&q.state)
	commit := q.model.Barrier()
	var previous *protocol.Job // The last job that is not held.
	for rank, place := range places {
		job := place.Job
		l.places.add(func() string { return fmt.Sprintf("%d. %s %s", rank+1, q.label(job), q.reason(place, previous)) })
		if l.oldest == nil || job.CreatedAt < l.oldest.CreatedAt {
			l.oldest = job
		}
		if q.unnumbered && commit != nil && place.Admission() && job.CreatedAt == commit.CreatedAt {
			l.nextTied = l.nextTied || l.next == nil
			l.tied.add(func() string { return fmt.Sprintf("whether %s holds %s", q.label(commit), q.label(job)) })
		}
		if place.Behind != nil {
			l.held[place.Rule]++
			if place.Rule == "S3" {
				l.barrier = place.Behind
			}
			continue
		}
		previous = job
		if job.Code != "" {
			l.rejected.add(func() string { return fmt.Sprintf("%s, with %s", q.label(job), job.Code) })
			if l.next == nil {
				l.ahead = append(l.ahead, job)
			}
		} else if l.next == nil {
			l.next = job
		}
	}
	return l
}

// label is a job's ID, and its command if it is valid.
func (q *queue) label(job *protocol.Job) string {
	if command, _ := q.model.Kind(job); command != 0 {
		return fmt.Sprintf("%s (%s)", name(job.ID), command)
	}
	return name(job.ID)
}

func (q *queue) reason(place model.Place, previous *protocol.Job) string {
	var text string
	switch behind := place.Behind; {
	case place.Rule == "S3":
		text = fmt.Sprintf("is held by the older commit %s, which is %s (S3)", name(behind.ID), behind.State)
	case place.Rule == "S4":
		text = fmt.Sprintf("is held by its agent's registration %s, which is %s (S4)", name(behind.ID), behind.State)
	case previous == nil:
		text = "is first in line"
	default:
		text = fmt.Sprintf("waits behind %s, %s (S2)", name(previous.ID), q.advantage(previous, place.Job))
	}
	if place.Job.Code != "" {
		text += "; dispatch will reject it with " + string(place.Job.Code)
	}
	return text
}

// advantage names why the model put first before second. It evens out their
// differences one at a time, and asks the model whether the order still stands.
func (q *queue) advantage(first, second *protocol.Job) string {
	pair := protocol.State{Jobs: []protocol.Job{*first, *second}}
	a, b := &pair.Jobs[0], &pair.Jobs[1]
	var m model.Model
	stands := func() bool { return m.Line(&pair)[0].Job == a }
	a.ID, b.ID = "b", "a"
	if !stands() {
		return "which ties with it and has the smaller ID"
	}
	a.CreatedAt = b.CreatedAt
	if !stands() {
		return "which is older, at the same effective priority"
	}
	a.Priority = b.Priority
	if !stands() {
		return "which has a higher priority"
	}
	return "since recovery goes first"
}
