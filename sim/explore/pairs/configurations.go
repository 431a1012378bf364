package pairs

import (
	"fmt"
	"slices"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/scenarios"
	"bridgecheck/sim/bridge"
)

// configuration bounds the states that are searched, and the operations that start from them.
type configuration struct {
	name  string
	needs protocol.Abilities

	opening []string // Brain commands that run first, one after another, if the subject has a tick.
	// Whether the clock then moves to shortly before the task lease expires, so that it can pass that and no other deadline.
	nearExpiry bool
	jobs       []bridge.Job // Clients add up to maxJobs of these, in this order.
	// Whether a tick also meets ticks of its own worker ID. One of those brings a newer job, so that the two choose differently.
	singleFlight bool

	brain      bool // Whether the jobs are there for their effect on the Brain, which only a tick shows.
	own        bool // Whether the subject's own operations take part.
	authority  bool
	health     bool
	heartbeats bool
}

const (
	maxJobs           = 2
	nearExpirySeconds = 10
)

var (
	register = protocol.Samples[protocol.CmdRegisterAgent]
	claim    = protocol.Samples[protocol.CmdClaim]
	define   = protocol.Samples[protocol.CmdEnsureTask]

	registerOther = strings.Replace(register, " a ", " b ", 1)
	claimAsOther  = strings.Replace(claim, " a ", " b ", 1)
	defineOther   = strings.Replace(define, " t ", " t2 ", 1)
)

const (
	renew  = "renew-lease --agent a --task t --lease-generation {lease} --seconds 1800"
	commit = "commit --agent a --task t --lease-generation {lease} --expected-workstream-generation {generation} --result x"
)

func job(id, priority, command string) bridge.Job {
	return bridge.Job{ID: id, Priority: priority, Command: strings.Fields(command)}
}

// In barrier and pair, the job that must wait has the higher priority, so that only the rule keeps it back.
var configurations = []configuration{
	{name: "leases", singleFlight: true, own: true, jobs: []bridge.Job{
		job("status", "", "status"), job("verify", "", "verify-chain"), {ID: "malformed", Payload: "{bad"},
	}},
	{name: "barrier", needs: protocol.HasCommit, jobs: []bridge.Job{
		job("commit", "", protocol.Samples[protocol.CmdCommit]), job("status", "1", "status"),
	}},
	{name: "pair", jobs: []bridge.Job{job("early-claim", "1", claim), job("register", "", register), job("late-claim", "1", claim)}},
	{name: "authority", needs: protocol.HasWriters, authority: true, jobs: []bridge.Job{job("register", "", register)}},
	{name: "health", needs: protocol.HasHealth, health: true, jobs: []bridge.Job{job("status", "", "status")}},
	{name: "heartbeats", needs: protocol.HasHeartbeats, heartbeats: true, opening: []string{register}},
	{name: "claims", needs: protocol.HasTasks, brain: true, opening: []string{register, registerOther, define}, jobs: []bridge.Job{
		job("claim-a", "", claim), job("claim-b", "", claimAsOther), job("define", "", defineOther),
	}},
	{name: "expiry", needs: protocol.HasTasks, brain: true, opening: []string{register, registerOther, define, claim}, nearExpiry: true, jobs: []bridge.Job{
		job("renew", "", renew), job("claim-b", "", claimAsOther), job("recover", "", "recover-stale"),
	}},
	{name: "commits", needs: protocol.HasTasks | protocol.HasCommit, brain: true, opening: []string{register, define, claim}, nearExpiry: true, jobs: []bridge.Job{
		job("define", "", defineOther), job("commit", "", commit), job("commit-again", "", commit),
	}},
}

// CheckNames returns an error unless each name is that of a configuration that the subject supports.
func CheckNames(offer protocol.Offer, names []string) error {
	var supported []string
	for _, c := range configurationsFor(offer, nil) {
		supported = append(supported, c.name)
	}
	for _, name := range names {
		if !slices.Contains(supported, name) {
			return fmt.Errorf("this program has no configuration %q, only %s", name, strings.Join(supported, ", "))
		}
	}
	return nil
}

// configurationsFor returns those that the subject supports, each without the commands that it cannot spell.
func configurationsFor(offer protocol.Offer, only []string) (supported []configuration) {
	for _, c := range configurations {
		if !offer.Has(c.needs) || len(only) > 0 && !slices.Contains(only, c.name) {
			continue
		}
		c.jobs = slices.DeleteFunc(slices.Clone(c.jobs), func(job bridge.Job) bool {
			return len(job.Command) > 0 && offer.Unspelled.Has(model.CommandNamed(job.Command[0]))
		})
		if !offer.Has(protocol.HasTick) {
			c.opening = nil
		}
		supported = append(supported, c)
	}
	return supported
}

// open returns the first steps of every run.
func (c *configuration) open() []scenarios.Step {
	steps := []scenarios.Step{scenarios.JumpBy(1)} // A run needs one step at least.
	for _, command := range c.opening {
		steps = append(steps, stepOf(firstActor, &bridge.Run{Command: strings.Fields(command)}))
	}
	return steps
}

// describe states the bounds in words, given the verbs that took part in a pair.
func (c *configuration) describe(verbs []string) string {
	var parts, opening, jobs []string
	for _, command := range c.opening {
		opening = append(opening, strings.Fields(command)[0])
	}
	for _, job := range c.jobs {
		jobs = append(jobs, job.ID)
	}
	if len(opening) > 0 {
		parts = append(parts, "after "+strings.Join(opening, ", "))
	}
	if c.nearExpiry {
		parts = append(parts, fmt.Sprintf("from %d s before the task lease expires", nearExpirySeconds))
	}
	if len(jobs) > 0 {
		parts = append(parts, fmt.Sprintf("up to %d of the jobs %s", min(maxJobs, len(jobs)), strings.Join(jobs, ", ")))
	}
	if len(verbs) > 0 {
		parts = append(parts, "pairs of "+strings.Join(verbs, ", "))
	}
	return strings.Join(parts, "; ")
}
