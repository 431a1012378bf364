package properties

import (
	"crypto/sha256"
	"encoding/hex"
	"strconv"

	"bridgecheck/model/protocol"
)

// This file holds the invariants of the Brain's history: B1, B2 and the claim graph.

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

func chainIntegrity(c *Checker) {
	before, after := c.Before.Events, c.After.Events
	if c.receipt != nil && c.receipt.Code == protocol.CodeChainBroken {
		c.fail("verify-chain found a break, though only the bridge has written")
	}
	switch added := len(after) - len(before); {
	case added < 0 || !same(before, after[:len(before)]):
		c.fail("an event was changed or removed")
	case added == 0 && c.brain:
		c.fail("the Brain changed without an event")
	case added > 1:
		c.fail("one transaction appended %d events", added)
	case added == 1:
		c.seen()
		event, previous := &after[len(before)], ""
		if len(before) > 0 {
			previous = before[len(before)-1].Hash
		}
		switch {
		case !c.brain:
			c.fail("event %d records no change", event.Generation)
		case event.Generation != int64(len(after)) || event.At != c.Now || c.receipt != nil && event.JobID != c.receipt.JobID:
			c.fail("event %d has the wrong generation, time or job", len(after))
		case !c.Abstract && event.Hash != linkHash(previous, event):
			c.fail("the hash of event %d does not follow from the one before", event.Generation)
		}
	}
}

func workstreamGenerations(c *Checker) {
	if !c.brain {
		return
	}
	if len(c.After.Tasks) > 0 {
		c.seen()
	}
	// Renewals and checkpoints do not count as changes to a task.
	counts := func(task change[protocol.Task]) bool {
		if task.before == nil {
			return true
		}
		quiet := *task.before
		quiet.ExpiresAt, quiet.Checkpoint = task.after.ExpiresAt, task.after.Checkpoint
		return quiet != *task.after
	}
	for _, workstream := range c.After.Workstreams {
		want := generationOf(c.Before, workstream.ID)
		for _, task := range c.tasks {
			if task.after.Workstream == workstream.ID && counts(task) {
				want++
				break
			}
		}
		if workstream.Generation != want {
			c.fail("workstream %q is at generation %d, but its changes give %d", workstream.ID, workstream.Generation, want)
		}
	}
	for _, task := range c.tasks {
		if generationOf(c.After, task.after.Workstream) == 0 {
			c.fail("workstream %q has a task and no generation", task.after.Workstream)
		}
	}
}

func definitionsStand(c *Checker) {
	if c.receipt != nil && (c.receipt.Code == protocol.CodeIDConflict && c.answers != protocol.CmdAddClaim || c.receipt.Code == protocol.CodeForbiddenCapability) {
		c.seen()
	}
	if !c.brain {
		return
	}
	for _, b := range c.After.Agents {
		if b.Capabilities.Has(protocol.ForbiddenCapability) {
			c.fail("agent %q registered %s", b.ID, protocol.ForbiddenCapability)
		}
		if a := protocol.Find(c.Before.Agents, b.ID); a != nil {
			b.SeenAt = a.SeenAt // It is no part of the definition.
			if *a != b {
				c.fail("agent %q was redefined", b.ID)
			}
		}
	}
	for _, task := range c.tasks {
		if a, b := task.before, task.after; a != nil && (a.ID != b.ID || a.Workstream != b.Workstream ||
			a.Success != b.Success || a.Value != b.Value || a.Requires != b.Requires || a.Writes != b.Writes) {
			c.fail("task %q was redefined", a.ID)
		}
	}
}

func soundFacts(c *Checker) {
	if c.receipt != nil && c.receipt.Code == protocol.CodeClaimGraphBroken {
		c.fail("verify-claim-graph found a fault, though only the bridge has written")
	}
	if c.receipt != nil && c.receipt.Code == protocol.CodePremiseInvalid {
		c.seen()
	}
	if !c.brain || same(c.Before.Facts, c.After.Facts) {
		return
	}
	for _, fact := range c.After.Facts {
		premise, found := invalidFact(c.After, fact.DependsOn)
		before := protocol.Find(c.Before.Facts, fact.ID)
		if found && before != nil && before.Valid {
			c.seen()
		}
		if found && fact.Valid {
			c.fail("fact %q is valid, but rests on %q, which is not", fact.ID, premise)
		}
		if before != nil && !before.Valid && fact.Valid {
			c.fail("fact %q became valid again", fact.ID)
		}
	}
}
