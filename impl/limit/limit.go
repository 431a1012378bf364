// Package limit keeps every reply small enough to deliver, whatever the store holds.
//
// Operations refuse a name that is too long, but plain SQL can still store one, and so could a
// bridge that had no such limit. A reply leaves such a value out and says so. It never shortens
// one, since that would make another name. The store keeps everything.
package limit

import (
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"bridgecheck/model/protocol"
)

// Name returns an error if a name is too long to accept.
func Name(what, name string) error { return size(what, name, protocol.MaxNameBytes) }

// JobID returns an error if a worker could not be told the ID and send it back (Q2).
func JobID(id string) error {
	if !utf8.ValidString(id) {
		return fmt.Errorf("the job ID %.80q is not UTF-8", id)
	}
	return size("the job ID", id, protocol.MaxJobIDBytes)
}

// Report returns what to store of a worker's report. One that is too large becomes a failure:
// refusing it would leave the job LEASED, and its worker busy, until the lease expired (L4).
func Report(finish protocol.Finish) protocol.Finish {
	err := size("the result", string(finish.Result), protocol.MaxResultBytes)
	if finish.State == protocol.Failed {
		err = Name("the code", string(finish.Failure.Code))
	}
	if err != nil {
		return protocol.Finish{Fence: finish.Fence, State: protocol.Failed, Failure: protocol.Failure{
			Code: protocol.CodeResultTooLarge, Message: err.Error() + "; the receipt says whether the job ran",
		}}
	}
	if message := finish.Failure.Message; len(message) > protocol.MaxMessageBytes {
		finish.Failure.Message = strings.ToValidUTF8(message[:protocol.MaxMessageBytes], "")
	}
	return finish
}

func size(what, text string, most int) error {
	if len(text) > most {
		return fmt.Errorf("%s has %d bytes, and the limit is %d", what, len(text), most)
	}
	return nil
}

// Job cuts a job and its receipt for a reply.
func Job(view *protocol.JobView) {
	column(&view.Op, protocol.MaxNameBytes, &view.Cut)
	column(&view.Payload, protocol.MaxPayloadBytes, &view.Cut)
	column(&view.Owner, protocol.MaxNameBytes, &view.Cut)
	column(&view.Result, protocol.MaxResultBytes, &view.Cut)
	column(&view.Error, protocol.MaxErrorBytes, &view.Cut)
	if view.Receipt != nil {
		Result(&view.Receipt.Result)
	}
}

func column[T ~string](value *T, most int, cut *bool) {
	if len(*value) > most {
		*value, *cut = "", true
	}
}

// Result cuts the lists of a receipt. It leaves the task's own fields whole, since its holder needs
// them: each came in one payload, so the five of them fit in a result.
func Result(r *protocol.Result) {
	for _, set := range []*protocol.Set{&r.Freed, &r.Blocked, &r.Invalidated} {
		if *set != "" {
			*set = protocol.SetOf(list(set.List(), protocol.ReceiptListLimit, &r.Cut, long)...)
		}
	}
	longWorkstream := func(w protocol.Workstream) bool { return long(w.ID) }
	r.Raised = list(r.Raised, protocol.ReceiptListLimit, &r.Cut, longWorkstream)
	r.Waiting = list(r.Waiting, len(r.Waiting), &r.Cut, func(w protocol.Wait) bool { return long(w.Task) || long(w.Name) || long(w.Holder) })
	if s := r.Status; s != nil {
		s.Workstreams = list(s.Workstreams, protocol.ListLimit, &s.Cut, longWorkstream)
		s.Tasks = list(s.Tasks, protocol.ListLimit, &s.Cut, func(t protocol.TaskSummary) bool {
			return long(t.ID) || long(t.Workstream) || long(t.Holder)
		})
	}
}

// Fabric cuts the lists of the fabric state.
func Fabric(f *protocol.Fabric) {
	f.RecentAgents = list(f.RecentAgents, protocol.ListLimit, &f.Cut, long)
	f.LiveInstances = list(f.LiveInstances, protocol.ListLimit, &f.Cut, func(i protocol.LiveInstance) bool {
		return long(i.Instance) || long(i.Agent)
	})
}

func long(name string) bool { return len(name) > protocol.MaxNameBytes }

// list returns the first entries, without those that are too long. An empty list is nil.
func list[T any](entries []T, most int, cut *bool, tooLong func(T) bool) []T {
	kept := slices.DeleteFunc(entries[:min(len(entries), most)], tooLong)
	*cut = *cut || len(kept) < len(entries)
	if len(kept) == 0 {
		return nil
	}
	return kept
}
