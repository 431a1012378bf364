package world

// This file returns a run to an earlier state: for a search that tries every move, and for a restore.

// Save keeps the store, the model and the clock. No actor may be paused.
func (w *World) Save() {
	if w.depth == len(w.saved) {
		w.saved = append(w.saved, saved{})
	}
	s := &w.saved[w.depth]
	s.now, s.leases = w.Now, append(s.leases[:0], w.leases...)
	s.expected.CopyFrom(&w.expected)
	w.depth++
	w.must(w.subject.Mark())
}

// Rewind returns to what was last saved, and keeps that. Steps is left to the caller to cut.
func (w *World) Rewind() {
	s := &w.saved[w.depth-1]
	w.Now, w.leases = s.now, append(w.leases[:0], s.leases...)
	w.rewindStore()
}

func (w *World) rewindStore() {
	w.expected.CopyFrom(&w.saved[w.depth-1].expected)
	w.Own.Forget()
	w.must(w.subject.Rewind())
	w.judged.CopyFrom(w.State())
}

// Forget drops what was last saved.
func (w *World) Forget() {
	w.depth--
	w.must(w.subject.Unmark())
}

// KeepReplica saves the store as the copy to restore. A search that saves states of its own makes no restore, and keeps none.
func (w *World) KeepReplica() {
	if w.replica {
		w.Forget()
	}
	if w.replica = w.depth == 0; w.replica {
		w.Save()
	}
}

// HasReplica reports whether there is a copy to restore.
func (w *World) HasReplica() bool { return w.replica }

// ReturnToReplica makes the copy the store. The clock and the leases that workers hold are not the store's, so they stay.
func (w *World) ReturnToReplica() {
	w.restores++
	w.rewindStore()
}
