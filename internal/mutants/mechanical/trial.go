package main

import (
	"slices"
	"sort"
)

// A judge has numbered cases: seeds, or tests.
type judge struct {
	name string
	// run switches the herd on, and runs cases from up to, but not including, to. It returns the first that fails, or nil.
	run func(herd []*mutant, from, to int) (*failure, error)
}

type failure struct {
	at   int
	by   string
	void bool
}

func alive(mutants []*mutant) []*mutant {
	return slices.DeleteFunc(slices.Clone(mutants), func(m *mutant) bool { return !m.alive() })
}

// try runs some cases on every mutant that is still alive, up to size of them at once.
//
// A survivor costs every case, and most mutants that are alive after the first few
// seeds will survive. A herd shares that cost. A mutant counts as caught only when it
// fails alone, so a herd can hide a catch, if two changes cancel out, but cannot invent one.
func (j judge) try(mutants []*mutant, from, to, size int) error {
	for waiting := alive(mutants); len(waiting) > 0; {
		// Neighbours in the source are the likeliest to cancel out, so they are dealt to different herds.
		herds := make([][]*mutant, (len(waiting)+size-1)/size)
		for i, m := range waiting {
			herds[i%len(herds)] = append(herds[i%len(herds)], m)
		}
		waiting = nil
		for _, herd := range herds {
			parted, err := j.cull(herd, from, to)
			if err != nil {
				return err
			}
			waiting = append(waiting, parted...)
		}
	}
	return nil
}

// cull takes mutants out of the herd until it passes. It returns those that failed only in company.
func (j judge) cull(herd []*mutant, from, to int) (parted []*mutant, err error) {
	for len(herd) > 0 {
		found, err := j.run(herd, from, to)
		if found == nil || err != nil {
			return parted, err
		}
		from = found.at
		again := func(some []*mutant) (found *failure) {
			if err == nil {
				found, err = j.run(some, from, from+1)
			}
			return found
		}
		// The shortest start of the herd that fails ends in a mutant that has a part in it.
		i := sort.Search(len(herd)-1, func(i int) bool { return again(herd[:i+1]) != nil })
		m := herd[i]
		if len(herd) > 1 {
			found = again(herd[i : i+1])
		}
		switch {
		case err != nil:
			return nil, err
		case found == nil:
			parted = append(parted, m)
		case found.void:
			m.void, m.by = true, found.by
		default:
			m.judge, m.by = j.name, found.by
		}
		herd = slices.Delete(herd, i, i+1)
	}
	return parted, nil
}
