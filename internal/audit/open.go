package audit

import (
	"cmp"
	"fmt"
	"hash/maphash"
	"runtime/debug"
	"slices"

	"bridgecheck/model/protocol"
)

// openJob is what is kept of a READY or LEASED row until the whole file is read.
// It is less than half of a protocol.Job, and has no payload.
type openJob struct {
	id, owner            string
	kind                 *kind
	agent                uint64 // A hash, which is compared only within one second. Zero for none.
	priority             protocol.Priority
	seq                  int64
	createdAt, expiresAt protocol.Time
}

// kind is shared by the jobs that differ in nothing else.
type kind struct {
	state   protocol.JobState
	command protocol.Command
	code    protocol.Code // With which dispatch would reject it.
}

var agentSeed = maphash.MakeSeed()

func agentHash(agent string) uint64 {
	if agent == "" {
		return 0
	}
	return max(1, maphash.String(agentSeed, agent))
}

// standIns makes payloads that the model ranks and holds as it would the real ones. There
// are few, so they cost no memory, and the model need not read a million payloads again.
type standIns map[[2]int]string

// of takes the agent as a number, or zero for none.
func (s standIns) of(command protocol.Command, agent int) string {
	key := [2]int{int(command), agent}
	payload, made := s[key]
	if !made {
		var argument string
		if agent != 0 && command == protocol.CmdClaim {
			argument = fmt.Sprintf(`,"--agent=%d"`, agent)
		} else if agent != 0 {
			argument = fmt.Sprintf(`,"%d"`, agent)
		}
		payload = fmt.Sprintf(`{"args":["%s"%s],"timeout":1}`, command, argument)
		if agent < 1000 { // Larger numbers are too rare to be worth keeping.
			s[key] = payload
		}
	}
	return payload
}

// openJobs lists the jobs that pass, in the order of the file.
func (q *queue) openJobs(pass func(*openJob) bool) (jobs []*openJob) {
	for _, block := range q.open {
		for i := range block {
			if pass(&block[i]) {
				jobs = append(jobs, &block[i])
			}
		}
	}
	return jobs
}

func (job *openJob) leased() bool { return job.kind.state == protocol.Leased }

// numberAgents replaces each hash by a small number, which is unique within its second (S4).
// An agent that only one job of that second names is as good as none.
func (q *queue) numberAgents() {
	named := q.openJobs(func(job *openJob) bool { return job.agent != 0 })
	slices.SortFunc(named, func(a, b *openJob) int {
		return cmp.Or(cmp.Compare(a.createdAt, b.createdAt), cmp.Compare(a.agent, b.agent))
	})
	var number uint64
	for start, end := 0, 0; start < len(named); start = end {
		first := *named[start]
		for end < len(named) && named[end].createdAt == first.createdAt && named[end].agent == first.agent {
			end++
		}
		if start > 0 && named[start-1].createdAt != first.createdAt {
			number = 0
		}
		if end-start == 1 {
			named[start].agent = 0
			continue
		}
		number++
		for _, job := range named[start:end] {
			job.agent = number
		}
	}
}

// expand gives the model its jobs, and returns the LEASED ones, by owner.
func (q *queue) expand() []protocol.Job {
	q.numberAgents()
	leased := q.openJobs((*openJob).leased)
	slices.SortFunc(leased, func(a, b *openJob) int { return cmp.Or(cmp.Compare(a.owner, b.owner), cmp.Compare(a.seq, b.seq)) })
	ready := q.openJobs(func(job *openJob) bool { return !job.leased() })

	debug.FreeOSMemory() // The largest allocation is next, and cannot reuse the small ones that reading left.
	jobs, payloads := make([]protocol.Job, 0, len(leased)+len(ready)), standIns{}
	for _, group := range [][]*openJob{leased, ready} {
		for _, job := range group {
			jobs = append(jobs, protocol.Job{Seq: job.seq, Code: job.kind.code, Row: protocol.Row{
				ID: job.id, Priority: job.priority, Op: protocol.OpBrain, Payload: payloads.of(job.kind.command, int(job.agent)),
				State: job.kind.state, Owner: protocol.Text(job.owner), ExpiresAt: job.expiresAt, CreatedAt: job.createdAt,
			}})
		}
	}
	q.state.Jobs, q.open = jobs, nil
	return jobs[:len(leased)]
}
