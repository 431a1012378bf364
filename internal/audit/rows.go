package audit

import (
	"cmp"
	"context"
	"fmt"
	"hash/maphash"
	"math"
	"slices"
	"strconv"
	"strings"

	"bridgecheck/internal/audit/source"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
)

// Rows are judged in chunks, a few chunks at a time, so that only the open jobs stay in memory.
const (
	chunkRows  = 2048
	chunkBytes = 4 << 20
	chunksOpen = 4
)

// unreadable stands in for what is not a time. It is long ago, so a lease with such an expiry is not active.
const unreadable protocol.Time = math.MinInt64 / 2

// reader turns records into jobs.
type reader struct {
	*queue
	ids     map[[2]uint64]struct{} // Hashes of 128 bits: among a billion IDs, a collision is less likely than a hardware fault.
	seeds   [2]maphash.Seed
	filling *chunk
	pending []*chunk
	spare   []protocol.Job

	changes, expiries times
}

func (q *queue) readJobs(ctx context.Context, in source.Source) error {
	r := &reader{queue: q, ids: map[[2]uint64]struct{}{}, seeds: [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()}, filling: &chunk{}}
	r.changes.columns, r.expiries.columns = "created_at and updated_at", "lease_expires_at"
	notes, err := in.Jobs(func(record *source.Record) error {
		r.add(record)
		if len(r.filling.jobs) < chunkRows && r.filling.bytes < chunkBytes {
			return nil
		}
		r.dispatch(chunksOpen)
		return context.Cause(ctx)
	})
	r.dispatch(0)
	q.assumed = append(q.assumed, notes...)
	q.judgeTimes(&r.changes)
	q.judgeTimes(&r.expiries)
	q.tally.of(readableTimes).Exercised, q.tally.of(soundKeys).Exercised = q.rows, q.rows
	return err
}

// dispatch starts on the chunk, and takes in the oldest until at most open are left. So the order is the file's.
func (r *reader) dispatch(open int) {
	r.filling.start(r.state.Control, r.now)
	r.pending = append(r.pending, r.filling)
	for len(r.pending) > open {
		oldest := r.pending[0]
		<-oldest.done
		r.absorb(oldest)
		r.pending, r.spare = slices.Delete(r.pending, 0, 1), oldest.jobs[:0]
	}
	r.filling, r.spare = &chunk{jobs: r.spare}, nil
}

func (r *reader) add(record *source.Record) {
	r.rows++
	job := protocol.Job{Row: protocol.Row{
		ID: record[source.ID].Text, Op: record[source.Op].Text, Payload: record[source.Payload].Text,
		State: protocol.JobState(record[source.State].Text), Owner: protocol.Text(record[source.Owner].Text),
		Result: protocol.Text(record[source.Result].Text), Error: protocol.Text(record[source.Error].Text),
	}}
	r.checkID(record[source.ID])
	job.Priority = priority(record[source.Priority])
	if math.IsNaN(float64(job.Priority)) {
		r.tally.of(soundKeys).violations.add(func() string {
			return fmt.Sprintf("job %s has priority %s, which is not a number", name(job.ID), shown(record[source.Priority]))
		})
	}
	job.CreatedAt = r.time(&r.changes, record, source.CreatedAt)
	job.UpdatedAt = r.time(&r.changes, record, source.UpdatedAt)
	if record[source.ExpiresAt].Text != "" {
		job.ExpiresAt = r.time(&r.expiries, record, source.ExpiresAt)
	}
	r.newest = max(r.newest, job.UpdatedAt)

	var err error
	if job.Seq, err = strconv.ParseInt(strings.TrimSuffix(record[source.Rowid].Text, ".0"), 10, 64); err != nil {
		job.Seq, r.unnumbered = r.rows, true
	}
	r.filling.jobs = append(r.filling.jobs, job)
	r.filling.bytes += len(job.ID) + len(job.Payload) + len(job.Result) + len(job.Error)
}

func (r *reader) checkID(id source.Cell) {
	if id.Text == "" || id.Kind == source.Number || id.Kind == source.Blob {
		r.tally.of(soundKeys).violations.add(func() string {
			return fmt.Sprintf("row %d has the ID %s, which is not non-empty text", r.rows, shown(id))
		})
		return
	}
	before := len(r.ids)
	r.ids[[2]uint64{maphash.String(r.seeds[0], id.Text), maphash.String(r.seeds[1], id.Text)}] = struct{}{}
	if len(r.ids) == before {
		r.tally.of(soundKeys).violations.add(func() string { return fmt.Sprintf("row %d uses the ID %s again", r.rows, name(id.Text)) })
	}
}

func priority(cell source.Cell) protocol.Priority {
	if cell.Kind != source.Number && cell.Kind != source.Untyped {
		return protocol.Priority(math.NaN())
	}
	switch cell.Text { // As SQLite, Go and JavaScript print an infinity.
	case "Inf", "+Inf", "Infinity":
		return protocol.Priority(math.Inf(1))
	case "-Inf", "-Infinity":
		return protocol.Priority(math.Inf(-1))
	}
	return model.ParsePriority(cell.Text)
}

func (r *reader) time(among *times, record *source.Record, column int) protocol.Time {
	return r.readTime(among, record[column], func() string {
		return fmt.Sprintf("job %s has %s", name(record[source.ID].Text), source.Columns[column])
	})
}

// name quotes an ID, and cuts one that is too long to be meant.
func name[S ~string](id S) string {
	if len(id) > 200 {
		return fmt.Sprintf("%.200q…", id)
	}
	return strconv.Quote(string(id))
}

func shown(cell source.Cell) string {
	switch cell.Kind {
	case source.Null, source.Number:
		return cmp.Or(cell.Text, "NULL")
	case source.Blob:
		return name(cell.Text) + " (a blob)"
	}
	return name(cell.Text)
}
