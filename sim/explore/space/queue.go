package space

import (
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

var workers = [...]string{"w1", "w2", "w3", "w4", "w5", "w6", "w7", "w8"}

const (
	process = "p1"
	maxRows = 100 // A shortest path adds far fewer.
)

// phase is what matters of a job's state.
type phase int

const (
	ready phase = iota
	leased
	executed
	handMade
	completed
	expired
	failed
	noMoreRows
)

func (s *Space) prepareQueue() {
	for _, kind := range s.Kinds {
		ids := make([]string, maxRows)
		for row := range ids {
			ids[row] = fmt.Sprintf("j%02d-%s", row+1, kind.Name)
			if kind.CutsIn {
				ids[row] = fmt.Sprintf("a%02d-%s", maxRows-1-row, kind.Name)
			}
		}
		s.ids = append(s.ids, ids)
	}
	for i, worker := range workers[:s.Workers] {
		s.polls = append(s.polls, protocol.Poll{Worker: worker, Writer: protocol.ValNative, Instance: process})
		if s.Authority && i%2 == 1 {
			s.polls[i].Writer = protocol.HostBridge
		}
	}
}

// remembered returns the one terminal job that a key keeps, if any.
func (s *Space) remembered(n *Node) *protocol.Job {
	for i := len(n.Jobs) - 1; s.Late && i >= 0; i-- {
		if job := &n.Jobs[i]; model.Terminal(job.State) && job.Attempt != 0 {
			return job
		}
	}
	return nil
}

func phaseOf(n *Node, job *protocol.Job) phase {
	switch {
	case job.State == protocol.Ready:
		return ready
	case job.State == protocol.Complete:
		return completed
	case job.State == protocol.Failed && job.Code == protocol.CodeLeaseExpired:
		return expired
	case job.State == protocol.Failed:
		return failed
	case job.Attempt == 0:
		return handMade
	case protocol.Find(n.Receipts, job.ID) != nil:
		return executed
	}
	return leased
}

func (s *Space) kindOf(job *protocol.Job) int {
	for i := range s.Kinds {
		if kind := &s.Kinds[i]; kind.Priority == job.Priority && kind.Payload == job.Payload {
			return i
		}
	}
	return -1
}

func ownerOf(job *protocol.Job) int { return slices.Index(workers[:], string(job.Owner)) }

// encodeQueue writes the rows in rowid order. Of a creation time it keeps only
// whether it is later than that of the row before, and at the end whether now is.
func (s *Space) encodeQueue(b *bits, n *Node) {
	var created protocol.Time
	var names [len(workers)]int // Workers are numbered, from 1, in the order of their first lease.
	var named int
	remembered := s.remembered(n)
	for i := range n.Jobs {
		job := &n.Jobs[i]
		if job != remembered && model.Terminal(job.State) {
			continue
		}
		b.put(int(phaseOf(n, job)), int(noMoreRows))
		b.put(s.kindOf(job), len(s.Kinds)-1)
		b.putFlag(job.CreatedAt > created)
		created = job.CreatedAt
		if job.State != protocol.Leased {
			continue
		}
		owner := ownerOf(job)
		if s.symmetric {
			if names[owner] == 0 {
				named++
				names[owner] = named
			}
			owner = names[owner] - 1
		}
		b.put(owner, s.Workers-1)
		s.putDeadline(b, n, job.ExpiresAt, protocol.QueueLeaseSeconds)
	}
	b.put(int(noMoreRows), int(noMoreRows))
	b.putFlag(n.Now > created)
}

func (s *Space) decodeQueue(b *bits, n *Node) {
	created := n.Now - protocol.MaxTaskLeaseSeconds
	for at := phase(b.take(int(noMoreRows))); at != noMoreRows; at = phase(b.take(int(noMoreRows))) {
		row, kind := len(n.Jobs), b.take(len(s.Kinds)-1)
		if b.flag() {
			created++
		}
		n.Jobs = append(n.Jobs, protocol.Job{})
		job := &n.Jobs[row]
		job.Seq, job.ID, job.Priority, job.Payload = int64(row+1), s.ids[kind][row], s.Kinds[kind].Priority, s.Kinds[kind].Payload
		job.Op, job.State, job.CreatedAt, job.UpdatedAt = protocol.OpBrain, protocol.Ready, created, created
		if at != ready {
			s.decodeLease(b, n, job, at)
		}
	}
	if !b.flag() {
		for i := len(n.Jobs) - 1; i >= 0 && n.Jobs[i].CreatedAt == created; i-- {
			n.Jobs[i].CreatedAt, n.Jobs[i].UpdatedAt = n.Now, n.Now
		}
	}
}

func (s *Space) decodeLease(b *bits, n *Node, job *protocol.Job, at phase) {
	job.Owner, job.ExpiresAt = protocol.Text(workers[0]), n.Now+s.Tick
	switch at {
	case completed:
		job.State, job.Result = protocol.Complete, "{}"
	case expired:
		job.State, job.Code, job.ExpiresAt = protocol.Failed, protocol.CodeLeaseExpired, n.Now
	case failed:
		job.State, job.Code = protocol.Failed, protocol.CodeTimeout
	default:
		job.State, job.Owner = protocol.Leased, protocol.Text(workers[b.take(s.Workers-1)])
		job.ExpiresAt = s.deadline(b, n, protocol.QueueLeaseSeconds)
	}
	if at != handMade {
		n.Attempts++
		job.Instance, job.Attempt = process, n.Attempts
	}
	if at == executed || at == completed {
		n.Receipts = protocol.Put(n.Receipts, protocol.Receipt{JobID: job.ID})
	}
}

func (s *Space) queueMoves(m *Moves, n *Node) {
	var open int
	var holds [len(workers)]bool
	for i := range n.Jobs {
		job := &n.Jobs[i]
		if !model.Terminal(job.State) {
			open++
		}
		if job.State == protocol.Leased {
			holds[ownerOf(job)] = true
			s.leaseMoves(m, n, job)
		}
	}
	for kind := 0; open < s.Open && kind < len(s.Kinds); kind++ {
		m.add(s.Kinds[kind].Role, keep(&m.enqueues, s.job(kind, s.ids[kind][len(n.Jobs)])))
	}
	idle := false
	for i := range s.polls {
		if s.symmetric && idle && !holds[i] {
			continue // One idle worker stands for all.
		}
		idle = idle || !holds[i]
		m.add(Work, &s.polls[i])
		if s.HandLeases && open < s.Open {
			m.add(Arrival, &protocol.Insert{
				Enqueue: s.job(0, s.ids[0][len(n.Jobs)]), State: protocol.Leased, Owner: protocol.Text(workers[i]),
				CreatedAt: n.Now.String(), ExpiresAt: protocol.Text((n.Now + protocol.QueueLeaseSeconds).String()),
			})
		}
	}
	if job := s.remembered(n); job != nil {
		m.present(s.model.Fence(&n.State, job))
		m.add(Meddling, keep(&m.enqueues, s.job(0, job.ID)))
	}
}

func (s *Space) job(kind int, id string) protocol.Enqueue {
	return protocol.Enqueue{ID: id, Priority: s.Kinds[kind].Priority, Op: protocol.OpBrain, Payload: s.Kinds[kind].Payload}
}

// leaseMoves lists what can be done with the lease of a LEASED job, expired or not.
func (s *Space) leaseMoves(m *Moves, n *Node, job *protocol.Job) {
	at := phaseOf(n, job)
	if at == handMade {
		return
	}
	fence := s.model.Fence(&n.State, job)
	m.add(Work, keep(&m.executes, protocol.Execute{Fence: fence}))
	if at == executed {
		m.add(Work, keep(&m.finishes, completion(fence)))
	} else if s.Timeouts {
		m.add(Work, keep(&m.finishes, failure(fence, protocol.CodeTimeout)))
	}
	if !s.Forgeries {
		return
	}
	forged := [...]protocol.Fence{fence, fence, fence, fence, fence, fence}
	forged[0].Worker, forged[1].Instance, forged[2].PayloadSHA256 = "intruder", "p2", otherSHA256
	forged[3].Attempt++
	forged[4].Transport++
	forged[5].Epoch--
	for _, wrong := range forged {
		m.present(wrong)
	}
	if job.ExpiresAt > n.Now {
		m.add(Meddling, &protocol.Poll{Worker: fence.Worker, Writer: n.Writer, Instance: "p2"})
	}
}

var otherSHA256 = strings.Repeat("0", 64)

// present tries to execute and to finish with a lease that must not be honoured.
func (m *Moves) present(fence protocol.Fence) {
	m.add(Meddling, keep(&m.executes, protocol.Execute{Fence: fence}))
	m.add(Meddling, keep(&m.finishes, completion(fence)))
}
