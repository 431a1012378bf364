package model

import (
	"unicode/utf8"

	"bridgecheck/model/protocol"
)

// This file is the section "Limits": what is too long to accept, and what a reply leaves out.

// short reports whether no name is too long.
func short(names ...string) bool {
	for _, name := range names {
		if len(name) > protocol.MaxNameBytes {
			return false
		}
	}
	return true
}

// usableID reports whether a worker could be told a job's ID, and send it back (Q2).
func usableID(id string) bool { return len(id) <= protocol.MaxJobIDBytes && utf8.ValidString(id) }

// bounded returns the start of a list, and sets cut if that is not all of it.
func bounded[T any](list []T, limit int, cut *bool) []T {
	*cut = *cut || len(list) > limit
	return list[:min(len(list), limit)]
}

func boundedSet(set protocol.Set, cut *bool) protocol.Set {
	if set == "" {
		return ""
	}
	return protocol.SetOf(bounded(set.List(), protocol.ReceiptListLimit, cut)...)
}

// shown returns a column of a job, or nothing if it is too long, and then sets cut.
func shown[T ~string](column T, limit int, cut *bool) T {
	if len(column) > limit {
		*cut = true
		return ""
	}
	return column
}
