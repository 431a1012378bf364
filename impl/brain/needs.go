package brain

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// A need is a required capability, a guard or a write resource of a task.
//
// The column shared_needs lists those of a task's needs that many tasks had when it got them, and an index groups
// the FREE tasks by that list. One unmet need in the list rules out the whole group. For example, 100,000 tasks that
// each require "gpu" and write a file of their own form one group, which an agent without "gpu" passes in one step.
//
// The list is only a hint: whichever of the task's own needs it holds, every claim gets the same task. So no event
// accounts for it, and verify-chain checks only that it holds no others.
type need struct {
	kind protocol.Reason
	name string
}

// needsOf lists the needs in the order in which B6 looks for an unmet one.
func needsOf(tx *store.Tx, requires, guards, writes set) (needs []need) {
	add := func(kind protocol.Reason, names set) {
		for _, name := range names.members(tx) {
			needs = append(needs, need{kind, name})
		}
	}
	add(protocol.ForCapability, requires)
	add(protocol.ForGuard, guards)
	add(protocol.ForResource, writes)
	return needs
}

var keyLetters = map[protocol.Reason]string{protocol.ForCapability: "c", protocol.ForGuard: "g", protocol.ForResource: "w"}

// key is the need as it is stored. It ends in its only space, so a list is its keys one after another.
// The name is in hex, which SQL and Go write alike.
func (n need) key() string { return fmt.Sprintf("%s%X ", keyLetters[n.kind], n.name) }

// few is how many tasks a claim reads one by one sooner than make a group of them. A lower number would make more
// groups, and a higher one more tasks outside them. At the square root, neither grows as fast as the tasks do.
func (c *command) few() int64 { return 1 + int64(math.Sqrt(float64(c.head.tasks())))/4 }

// noteNeeds counts the needs of a task that is new or has new guards, and stores the shared ones.
func (c *command) noteNeeds(t *task, isNew bool) {
	type known struct {
		seq int64
		key string
	}
	var shared []known
	for _, need := range needsOf(c.tx, t.requires, t.guards, t.writes) {
		key := need.key()
		row := c.tx.Row(`INSERT INTO bridge_needs (need, tasks) VALUES (?, 1) ON CONFLICT (need) DO UPDATE SET tasks = tasks + 1 RETURNING seq, tasks`, key)
		if row.Int(1) > c.few() {
			shared = append(shared, known{row.Int(0), key})
		}
	}
	if isNew && shared == nil {
		return
	}
	// A need that more tasks have tends to be seen sooner. With it in front, all groups that have it lie side by side.
	slices.SortFunc(shared, func(a, b known) int { return cmp.Compare(a.seq, b.seq) })
	var list strings.Builder
	for _, need := range shared {
		list.WriteString(need.key)
	}
	c.tx.Exec(`UPDATE brain_tasks SET shared_needs = ? WHERE seq = ?`, list.String(), t.seq)
}

// keysOf returns the keys of the needs, as a set.
func keysOf(needs []need) map[string]bool {
	keys := make(map[string]bool, len(needs))
	for _, need := range needs {
		keys[need.key()] = true
	}
	return keys
}

// checkSharedNeeds finds a task that is listed with a need that it does not have, which could hide it from a claim.
func checkSharedNeeds(tx *store.Tx) error {
	for row := range tx.Rows(`SELECT id, requires, guards, writes, shared_needs FROM brain_tasks WHERE shared_needs <> ''`) {
		own := keysOf(needsOf(tx, set(row.Text(1)), set(row.Text(2)), set(row.Text(3))))
		list, sound := row[4].(string)
		for key := range strings.SplitAfterSeq(list, " ") {
			sound = sound && (key == "" || own[key])
		}
		if !sound {
			return fmt.Errorf("%.200s has shared_needs that are not its own", appendPlace(nil, tasks, row))
		}
	}
	return nil
}
