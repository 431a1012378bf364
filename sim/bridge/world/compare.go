package world

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"bridgecheck/model/protocol"
)

// What the model does not state is left out of every comparison: the wording
// of errors, the bodies and hashes of events, and a stored receipt's result,
// which is compared whenever it is read.

func plainJob(job protocol.Job) protocol.Job {
	job.Error = ""
	return job
}

func plainEvent(event protocol.Event) protocol.Event {
	event.Body, event.Hash = "", ""
	return event
}

// PlainReply returns what the model states of a reply.
func PlainReply(reply protocol.Reply) protocol.Reply {
	if reply.Receipt != nil && reply.Receipt.Message != "" {
		reply.Receipt = new(*reply.Receipt)
		reply.Receipt.Message = ""
	}
	if reply.Job != nil {
		reply.Job = new(plainJob(*reply.Job))
	}
	return reply
}

// PlainState returns a copy of what the model states of the rows.
func PlainState(from *protocol.State) (s protocol.State) {
	s.CopyFrom(from)
	for i := range s.Jobs {
		s.Jobs[i] = plainJob(s.Jobs[i])
	}
	for i := range s.Events {
		s.Events[i] = plainEvent(s.Events[i])
	}
	for i, receipt := range s.Receipts {
		s.Receipts[i] = protocol.Receipt{JobID: receipt.JobID, Code: receipt.Code}
	}
	return s
}

// SameReply reports whether a reply is the model's.
func SameReply(expected, actual *protocol.Reply) bool {
	return expected.Polled == actual.Polled && expected.Cut == actual.Cut && sameIfAny(expected.Receipt, actual.Receipt, sameReceipt) &&
		sameIfAny(expected.Job, actual.Job, func(a, b *protocol.Job) bool { return plainJob(*a) == plainJob(*b) }) &&
		sameIfAny(expected.Health, actual.Health, deepEqual) && sameIfAny(expected.Fabric, actual.Fabric, deepEqual)
}

func sameIfAny[T any](a, b *T, same func(a, b *T) bool) bool {
	return a == b || a != nil && b != nil && same(a, b)
}

func deepEqual[T any](a, b *T) bool { return reflect.DeepEqual(a, b) }

func sameReceipt(a, b *protocol.Receipt) bool {
	return a.JobID == b.JobID && a.Code == b.Code && a.Result.Summary == b.Result.Summary &&
		slices.Equal(a.Result.Raised, b.Result.Raised) && slices.Equal(a.Result.Waiting, b.Result.Waiting) &&
		sameIfAny(a.Result.Status, b.Result.Status, deepEqual)
}

// SameState reports whether the rows are the model's.
func SameState(expected, actual *protocol.State) bool {
	if expected.Control != actual.Control || len(expected.Receipts) != len(actual.Receipts) {
		return false
	}
	for i := range actual.Receipts {
		if a, b := &expected.Receipts[i], &actual.Receipts[i]; a.JobID != b.JobID || a.Code != b.Code {
			return false
		}
	}
	return sameRows(expected.Jobs, actual.Jobs, plainJob) && sameRows(expected.Events, actual.Events, plainEvent) &&
		slices.Equal(expected.Tasks, actual.Tasks) && slices.Equal(expected.Agents, actual.Agents) &&
		slices.Equal(expected.Facts, actual.Facts) && slices.Equal(expected.Workstreams, actual.Workstreams) &&
		slices.Equal(expected.Workers, actual.Workers) && slices.Equal(expected.Replicas, actual.Replicas) &&
		slices.Equal(expected.Heartbeats, actual.Heartbeats)
}

func sameRows[T comparable](expected, actual []T, plain func(T) T) bool {
	if len(expected) != len(actual) {
		return false
	}
	for i := range actual {
		if expected[i] != actual[i] && plain(expected[i]) != plain(actual[i]) {
			return false
		}
	}
	return true
}

// adoptRows gives the model the subject's copy of rows that are the same. Two strings that share their memory compare at once.
func adoptRows(expected, actual *protocol.State) {
	copy(expected.Jobs, actual.Jobs)
	copy(expected.Events, actual.Events)
	copy(expected.Tasks, actual.Tasks)
}

// explain lists the first few fields that differ.
func explain[T protocol.State | protocol.Reply](expected, actual T) string {
	var d differences
	cmp.Equal(expected, actual, cmpopts.EquateEmpty(), cmp.Reporter(&d))
	if len(d.found) > 3 {
		d.found = append(d.found[:3], fmt.Sprintf("and %d more", len(d.found)-3))
	}
	return strings.Join(d.found, "; ")
}

type differences struct {
	path  cmp.Path
	found []string
}

func (d *differences) PushStep(step cmp.PathStep) { d.path = append(d.path, step) }
func (d *differences) PopStep()                   { d.path = d.path[:len(d.path)-1] }

func (d *differences) Report(result cmp.Result) {
	if result.Equal() {
		return
	}
	var place strings.Builder
	for i, step := range d.path {
		switch step := step.(type) {
		case cmp.StructField:
			if !d.path[i-1].Type().Field(step.Index()).Anonymous {
				place.WriteString("." + step.Name())
			}
		case cmp.SliceIndex:
			place.WriteString("[" + rowName(step) + "]")
		}
	}
	expected, actual := d.path.Last().Values()
	d.found = append(d.found, fmt.Sprintf("%s is %s, the model says %s", strings.TrimPrefix(place.String(), "."), show(actual), show(expected)))
}

func rowName(step cmp.SliceIndex) string {
	row, other := step.Values()
	if !row.IsValid() {
		row = other
	}
	if keyed, ok := row.Addr().Interface().(interface{ Key() string }); ok {
		return fmt.Sprintf("%q", keyed.Key())
	}
	a, b := step.SplitKeys()
	return fmt.Sprint(max(a, b))
}

func show(value reflect.Value) string {
	switch {
	case !value.IsValid() || value.Kind() == reflect.Pointer && value.IsNil():
		return "absent"
	case value.Kind() == reflect.Struct || value.Kind() == reflect.Pointer:
		return "present"
	case value.Kind() == reflect.String && value.Type() != reflect.TypeFor[protocol.Set]():
		return fmt.Sprintf("%.60q", value.String())
	}
	return fmt.Sprint(value.Interface())
}
