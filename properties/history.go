package properties

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"
	"strconv"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of the Brain's history: its definitions, its facts, its generations and its chain of events.

var definitionsStand = Invariant{ID: "definitions-stand", Rules: rules("B1"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "No agent or task is redefined, and none registers human authority.",
	Premise: "A command tries either.",
	check: func(c *Checker) {
		c.exercisedIf(c.refusedWith(protocol.CodeIDConflict) && c.command.name != protocol.CmdAddClaim || c.refusedWith(protocol.CodeForbiddenCapability))
		for _, is := range c.After.Agents {
			if is.Capabilities.Has(protocol.ForbiddenCapability) {
				c.fail("agent %q registered %s", is.ID, protocol.ForbiddenCapability)
			}
			if was := protocol.Find(c.Before.Agents, is.ID); was != nil {
				is.SeenAt = was.SeenAt // It is no part of the definition.
				if *was != is {
					c.fail("agent %q was redefined", is.ID)
				}
			}
		}
		for _, task := range c.changedTasks {
			if was, is := task.before, task.after; was != nil && (was.ID != is.ID || was.Workstream != is.Workstream ||
				was.Success != is.Success || was.Value != is.Value || was.Requires != is.Requires || was.Writes != is.Writes) {
				c.fail("task %q was redefined", was.ID)
			}
		}
	},
}

var soundFacts = Invariant{ID: "sound-facts", Rules: rules("B1 B3"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "A valid fact rests on valid facts, and an invalid one stays invalid.",
	Premise: "A premise of a valid fact becomes invalid, or a new fact names an invalid one.",
	check: func(c *Checker) {
		if c.refusedWith(protocol.CodeClaimGraphBroken) {
			c.fail("verify-claim-graph found a fault, though only the bridge has written")
		}
		c.exercisedIf(c.refusedWith(protocol.CodePremiseInvalid))
		if slices.Equal(c.Before.Facts, c.After.Facts) {
			return
		}
		for _, fact := range c.After.Facts {
			premise, found := invalidFact(c.After, fact.DependsOn)
			before := protocol.Find(c.Before.Facts, fact.ID)
			c.exercisedIf(found && before != nil && before.Valid)
			if found && fact.Valid {
				c.fail("fact %q is valid, but rests on %q, which is not", fact.ID, premise)
			}
			if before != nil && !before.Valid && fact.Valid {
				c.fail("fact %q became valid again", fact.ID)
			}
		}
	},
}

var workstreamGenerations = Invariant{ID: "workstream-generations", Rules: rules("B2"), Needs: protocol.HasBrain, when: afterBrain,
	Promise: "A workstream's generation rises by one with its first task and when a task that it has changes, and only then.",
	Premise: "The Brain changes while it has a task.",
	check: func(c *Checker) {
		c.exercisedIf(c.brainChanged && len(c.After.Tasks) > 0)
		for _, workstream := range c.After.Workstreams {
			want := generationOf(c.Before, workstream.ID)
			if slices.ContainsFunc(c.changedTasks, func(task change[protocol.Task]) bool {
				return task.after.Workstream == workstream.ID && (want == 0 || raisesGeneration(task))
			}) {
				want++
			}
			if workstream.Generation != want {
				c.fail("workstream %q is at generation %d, but its changes give %d", workstream.ID, workstream.Generation, want)
			}
		}
		for _, task := range c.changedTasks {
			if generationOf(c.After, task.after.Workstream) == 0 {
				c.fail("workstream %q has a task and no generation", task.after.Workstream)
			}
		}
	},
	given: &Invariant{Needs: brainInTick, when: afterStep,
		Promise: "A workstream's generation never falls, and a commit raises it.",
		Premise: "A commit takes effect.",
		check:   generationsOnlyRise,
	},
}

// raisesGeneration reports whether the change to a task is more than its creation, a renewal or a checkpoint.
func raisesGeneration(task change[protocol.Task]) bool {
	if task.before == nil {
		return false
	}
	renewed := *task.before
	renewed.ExpiresAt, renewed.Checkpoint = task.after.ExpiresAt, task.after.Checkpoint
	return renewed != *task.after
}

var chainIntegrity = Invariant{ID: "chain-integrity", Rules: rules("B2"), Needs: protocol.HasBrain,
	Promise: "Each change to the Brain appends one event to an unbroken hash chain.",
	Premise: "An event is appended.",
	check: func(c *Checker) {
		before, after := c.Before.Events, c.After.Events
		if c.refusedWith(protocol.CodeChainBroken) {
			c.fail("verify-chain found a break, though only the bridge has written")
		}
		switch added := len(after) - len(before); {
		case added < 0 || !slices.Equal(before, after[:len(before)]):
			c.fail("an event was changed or removed")
		case added == 0 && c.brainChanged:
			c.fail("the Brain changed without an event")
		case added > 1:
			c.fail("one transaction appended %d events", added)
		case added == 1:
			c.exercised()
			event, previous := &after[len(before)], ""
			if len(before) > 0 {
				previous = before[len(before)-1].Hash
			}
			switch {
			case !c.brainChanged:
				c.fail("event %d records no change", event.Generation)
			case event.Generation != int64(len(after)) || event.At != c.Now || c.receipt != nil && event.JobID != c.receipt.JobID:
				c.fail("event %d has the wrong generation, time or job", len(after))
			case !c.OnModel && event.Hash != linkHash(previous, event):
				c.fail("the hash of event %d does not follow from the one before", event.Generation)
			}
		}
	},
	given: &Invariant{Needs: brainInTick,
		Promise: "verify-chain and verify-claim-graph find no fault in what the program itself has written.",
		Premise: "One of them runs after the Brain has changed.",
		check:   verifiesItsOwnHistory,
	},
}

// linkHash returns the SHA-256 of the previous hash and the event's fields, each written as its length, a colon and its text.
func linkHash(previous string, e *protocol.Event) string {
	text := make([]byte, 0, 1024)
	for _, field := range [...]string{
		previous, strconv.FormatInt(e.Generation, 10), strconv.FormatInt(int64(e.At), 10), e.JobID, e.Command.String(), e.Agent, e.Body,
	} {
		text = append(append(strconv.AppendInt(text, int64(len(field)), 10), ':'), field...)
	}
	sum := sha256.Sum256(text)
	return hex.EncodeToString(sum[:])
}
