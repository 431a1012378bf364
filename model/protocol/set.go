package protocol

import (
	"encoding/json"
	"iter"
	"slices"
	"strings"
)

// Set is an immutable set of UTF-8 strings. It is itself a string, so rows
// that hold one can be copied and compared with ==. In JSON it is a sorted
// array. The zero value is empty.
type Set string

// memberEnd follows each member. No UTF-8 text contains this byte.
const memberEnd = "\xff"

// SetOf returns the set of the given members.
func SetOf(members ...string) Set {
	if len(members) == 0 {
		return ""
	}
	sorted := slices.Clone(members)
	slices.Sort(sorted)
	return Set(strings.Join(slices.Compact(sorted), memberEnd) + memberEnd)
}

// All yields the members in bytewise order.
func (s Set) All() iter.Seq[string] {
	return func(yield func(string) bool) {
		for rest := string(s); rest != ""; {
			member, others, _ := strings.Cut(rest, memberEnd)
			if !yield(member) {
				return
			}
			rest = others
		}
	}
}

// Has reports whether name is a member.
func (s Set) Has(name string) bool {
	for member := range s.All() {
		if member == name {
			return true
		}
	}
	return false
}

// With returns the set with one more member.
func (s Set) With(name string) Set { return SetOf(append(s.List(), name)...) }

// List returns the members in bytewise order, and never nil.
func (s Set) List() []string { return slices.AppendSeq([]string{}, s.All()) }

// String returns the JSON array.
func (s Set) String() string {
	if s == "" {
		return "[]"
	}
	data, _ := json.Marshal(s.List()) // A list of strings always encodes.
	return string(data)
}

// MarshalJSON writes the sorted array.
func (s Set) MarshalJSON() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalJSON reads an array of strings in any order.
func (s *Set) UnmarshalJSON(data []byte) error {
	var members []string
	err := json.Unmarshal(data, &members)
	*s = SetOf(members...)
	return err
}
