package brain

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// Link is a place in the chain. The zero value comes before the first event.
type Link struct {
	Generation int64
	Hash       string
}

type counts struct{ agents, facts, free, leased, blocked, done int64 }

func (c *counts) countTask(state protocol.TaskState, by int64) {
	switch state {
	case protocol.TaskFree:
		c.free += by
	case protocol.TaskLeased:
		c.leased += by
	case protocol.TaskBlocked:
		c.blocked += by
	case protocol.TaskDone:
		c.done += by
	}
}

// head is the row of brain_head.
type head struct {
	Link
	counts
}

const selectHead = `SELECT generation, hash, agents, facts, free, leased, blocked, done FROM brain_head`

func readHead(tx *store.Tx) head {
	r := tx.Row(selectHead)
	return head{Link{r.Int(0), r.Text(1)}, counts{r.Int(2), r.Int(3), r.Int(4), r.Int(5), r.Int(6), r.Int(7)}}
}

func (h head) row() store.Row {
	return store.Row{h.Generation, h.Hash, h.agents, h.facts, h.free, h.leased, h.blocked, h.done}
}

// End returns the end of the chain, whose generation is the Brain's.
func End(tx *store.Tx) Link {
	row := tx.Row(`SELECT generation, hash FROM brain_head`)
	return Link{row.Int(0), row.Text(1)}
}

// Contains reports whether the chain passes through a link.
func Contains(tx *store.Tx, link Link) bool {
	return tx.Row(`SELECT hash FROM brain_events WHERE generation = ?`, link.Generation).Text(0) == link.Hash
}

// appendEvent records what the command changed (B2). The body's first line is
// the command's arguments; each further line is a change (see appendChange).
func (c *command) appendEvent(jobID string, args []string, agent string) {
	body := make([]byte, 0, 256+len(c.changes))
	body = append(body, '[')
	for i, arg := range args {
		if i > 0 {
			body = append(body, ',')
		}
		body, _ = jsontext.AppendQuote(body, arg) // D2 admits only valid UTF-8.
	}
	body = append(append(body, ']'), c.changes...)

	event := protocol.Event{Generation: c.head.Generation + 1, At: c.now, JobID: jobID, Command: c.Command, Agent: agent, Body: string(body)}
	c.head.Link = Link{event.Generation, new(hasher).event(c.head.Hash, &event)}
	c.tx.Exec(`INSERT INTO brain_events (generation, at, job_id, command, agent, body, hash) VALUES (?, ?, ?, ?, ?, ?, ?)`,
		event.Generation, event.At, event.JobID, event.Command.String(), event.Agent, event.Body, c.head.Hash)
	h := &c.head
	c.tx.Exec(`UPDATE brain_head SET generation = ?, hash = ?, agents = ?, facts = ?, free = ?, leased = ?, blocked = ?, done = ?`,
		h.Generation, h.Hash, h.agents, h.facts, h.free, h.leased, h.blocked, h.done)
}

// A digest stands for one image of a row. Zero stands for no row.
type digest [16]byte

// appendChange adds a line: the row's digest before, its digest after, and its place.
func appendChange(changes []byte, t *table, before, after store.Row) []byte {
	h := hasher{buffer: make([]byte, 0, 256)}
	changes = append(changes, '\n')
	for _, image := range [...]digest{h.row(before), h.row(after)} {
		changes = append(hex.AppendEncode(changes, image[:]), ' ')
	}
	return appendPlace(changes, t, after)
}

// parseChange reads such a line.
func parseChange(line string) (before, after digest, place string, ok bool) {
	const width = 2*len(digest{}) + 1
	if len(line) < 2*width {
		return before, after, "", false
	}
	_, errBefore := hex.Decode(before[:], []byte(line[:width-1]))
	_, errAfter := hex.Decode(after[:], []byte(line[width:2*width-1]))
	return before, after, line[2*width:], errBefore == nil && errAfter == nil
}

// appendPlace names a row, like: brain_tasks "t1".
func appendPlace(text []byte, t *table, row store.Row) []byte {
	text = append(text, t.name...)
	for i := range t.keys {
		text, _ = jsontext.AppendQuote(append(text, ' '), row.Text(i)) // A key that is not UTF-8 still fails by its digest.
	}
	return text
}

// hasher hashes fields, each written as its length, a colon and its text.
type hasher struct{ buffer []byte }

func (h *hasher) text(field string) {
	h.buffer = append(append(strconv.AppendInt(h.buffer, int64(len(field)), 10), ':'), field...)
}

func (h *hasher) sum() [sha256.Size]byte {
	sum := sha256.Sum256(h.buffer)
	h.buffer = h.buffer[:0]
	return sum
}

// event returns the hash that B2 defines.
func (h *hasher) event(previous string, e *protocol.Event) string {
	h.buffer = slices.Grow(h.buffer, 256+len(e.Body))
	for _, field := range [...]string{
		previous, strconv.FormatInt(e.Generation, 10), strconv.FormatInt(int64(e.At), 10), e.JobID, e.Command.String(), e.Agent, e.Body,
	} {
		h.text(field)
	}
	sum := h.sum()
	return hex.EncodeToString(sum[:])
}

// row covers each value's type as well, because SQL tells 1 from '1'.
func (h *hasher) row(row store.Row) digest {
	if row == nil {
		return digest{}
	}
	for _, value := range row {
		switch value := value.(type) {
		case string:
			h.text(value)
		case int64:
			h.buffer = append(strconv.AppendInt(h.buffer, value, 10), ';')
		default:
			h.buffer = fmt.Appendf(h.buffer, "?%v", value)
		}
	}
	sum := h.sum()
	return digest(sum[:len(digest{})])
}
