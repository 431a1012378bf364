package jobhistory

import (
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
)

// judge plays a history of one job with a lease of 30 s. Its events are separated by commas:
//
//	ack, +SECONDS, stop, end
//	P commits STATE [since SECONDS], where the state "gone" has no row
//	P calls, P succeeds, P fails, P crashes
func judge(t *testing.T, events string, lasts bool) (broken, exercised []ID) {
	t.Helper()
	h := &History{
		Lease: 30 * time.Second, LeaseLastsWhileRunning: lasts,
		Exercised: func(id ID) { exercised = append(exercised, id) },
		Broken:    func(id ID, _ string) { broken = append(broken, id) },
	}
	seconds := func(word string) time.Duration {
		n, err := strconv.Atoi(word)
		if err != nil {
			t.Fatal(err)
		}
		return time.Duration(n) * time.Second
	}
	start := time.Unix(1000, 0)
	now, job, attempts := start, h.Enqueue("a", start), map[string]*Attempt{}
	for event := range strings.SplitSeq(events, ",") {
		switch words := append(strings.Fields(event), ""); {
		case words[0] == "ack":
			h.Acknowledge(job)
		case words[0] == "stop":
			h.StopFaults()
		case words[0] == "end":
			h.End(time.Minute)
		case words[0][0] == '+':
			now = now.Add(seconds(words[0]))
		case words[1] == "calls":
			attempts[words[0]] = h.Call(job, words[0], now)
		case words[1] == "succeeds", words[1] == "fails":
			h.Return(job, attempts[words[0]], words[1] == "succeeds", now)
		case words[1] == "crashes":
			h.Crash(words[0])
		case words[1] == "commits":
			change := Change{Now: now, Since: now, Process: words[0], WroteJobs: true}
			if words[2] != "gone" {
				change.States = map[string]State{"a": State(words[2])}
			}
			if words[3] == "since" {
				change.Since = start.Add(seconds(words[4]))
			}
			h.Observe(change)
		default:
			t.Fatalf("%q is no event", event)
		}
	}
	return broken, exercised
}

func TestHistories(t *testing.T) {
	const (
		ready     = "p1 commits ready, ack, "
		running   = ready + "p1 commits held, p1 calls, "
		takenOver = running + "+31, p2 commits held, p2 calls, "
		done      = running + "p1 succeeds, p1 commits done, "
	)
	const accepted, rejected = false, true
	for _, c := range []struct {
		id           ID
		rejected     bool
		name, events string
		lasts        bool
	}{
		{ExclusiveLease, accepted, "a takeover after the lease", takenOver + "+1", false},
		{ExclusiveLease, accepted, "a takeover after a crash", running + "p1 crashes, p2 commits held, p2 calls", false},
		{ExclusiveLease, accepted, "a stall between claim and call", ready + "p1 commits held, +31, p2 commits held, p2 calls, p1 calls", false},
		{ExclusiveLease, accepted, "a stall inside the claim", ready + "+20, p1 commits held since 0, p1 calls, +11, p2 commits held, p2 calls", false},
		{ExclusiveLease, accepted, "a lease cut to whole seconds", running + "+29, p2 commits held, p2 calls", false},
		{ExclusiveLease, accepted, "a late release before the call", running + "+31, p2 commits held, p1 fails, p1 commits ready, p2 calls, p3 commits held, p3 calls", false},
		{ExclusiveLease, rejected, "a takeover during the lease", running + "+28, p2 commits held, p2 calls", false},
		{ExclusiveLease, rejected, "a sweep during the lease", running + "p2 commits ready, p2 commits held, p2 calls", false},
		{ExclusiveLease, rejected, "a call with no claim", running + "p2 calls", false},
		{ExclusiveLease, rejected, "a takeover of a lease that lasts", running + "+3600, p2 commits held, p2 calls", true},

		{StaleHolder, accepted, "a late finish that changes nothing", takenOver + "p1 succeeds, p1 commits held", false},
		{StaleHolder, accepted, "a late finish after both leases", takenOver + "p1 succeeds, +31, p1 commits done", false},
		{StaleHolder, rejected, "a late finish", takenOver + "p1 succeeds, p1 commits gone", false},
		{StaleHolder, rejected, "a late release, and no more for what follows", takenOver + "p1 fails, p1 commits ready, p3 commits held, p3 calls", false},

		{DoneIsFinal, accepted, "a row that is cleared away", done + "p2 commits gone", false},
		{DoneIsFinal, accepted, "a stalled claim that runs late", ready + "p2 commits held, +31, p1 commits held, p1 calls, p1 succeeds, p1 commits done, p2 calls, p2 commits done", false},
		{DoneIsFinal, rejected, "a revival", done + "p2 commits ready", false},
		{DoneIsFinal, rejected, "a run", done + "p2 commits done, p2 calls", false},

		{NothingLost, accepted, "a success", done + "+1", false},
		{NothingLost, accepted, "a success before the acknowledgement", "p1 commits held, p1 calls, p1 succeeds, p1 commits gone, ack", false},
		{NothingLost, rejected, "a finish after a failure", running + "p1 fails, p1 commits done", false},
		{NothingLost, rejected, "a row that goes before its handler returns", running + "p1 commits gone", false},
		{NothingLost, rejected, "an acknowledgement with no row", "ack", false},

		{Drains, accepted, "a job that ends", running + "stop, p1 succeeds, p1 commits done, end", false},
		{Drains, accepted, "a dead job that is cleared away", running + "stop, p1 fails, p1 commits dead, p1 commits gone, end", false},
		{Drains, rejected, "a job that stays held", running + "p1 crashes, stop, +600, end", false},
	} {
		t.Run(string(c.id)+" "+c.name, func(t *testing.T) {
			broken, exercised := judge(t, c.events, c.lasts)
			switch {
			case c.rejected && !slices.Equal(broken, []ID{c.id}):
				t.Errorf("broke %v, want only %s", broken, c.id)
			case !c.rejected && (len(broken) > 0 || !slices.Contains(exercised, c.id)):
				t.Errorf("broke %v and exercised %v, want %s exercised and nothing broken", broken, exercised, c.id)
			}
		})
	}
}
