package main

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// positive stores the value of a flag, if it was given.
func positive[T int | int64 | time.Duration](flag string, given, into *T) error {
	if given == nil {
		return nil
	}
	if *given <= 0 {
		return fmt.Errorf("%s must be above zero, or nothing would be checked", flag)
	}
	*into = *given
	return nil
}

const maxJobs = 1024

func jobs(given, into *int) error {
	if given != nil && *given > maxJobs {
		return fmt.Errorf("--jobs is %d at most", maxJobs)
	}
	return positive("--jobs", given, into)
}

// seed is a decimal number, or the start of a commit hash.
type seed uint64

// seedDigits keeps a seed below 2^53, so that any JSON reader gets it right.
const seedDigits = 12

func (s *seed) UnmarshalText(text []byte) error {
	n, err := strconv.ParseUint(string(text), 10, 64)
	if err != nil && len(text) >= 7 && strings.Trim(strings.ToLower(string(text)), "0123456789abcdef") == "" {
		n, err = strconv.ParseUint(string(text[:min(len(text), seedDigits)]), 16, 64)
	}
	if err != nil {
		return fmt.Errorf("%q is neither a whole number nor a commit hash", text)
	}
	*s = seed(n)
	return nil
}

type shard struct{ index, count int }

func (s *shard) UnmarshalText(text []byte) error {
	index, count, _ := strings.Cut(string(text), "/")
	s.index, _ = strconv.Atoi(index) // What is not a number is zero, or too large, and fails below.
	s.count, _ = strconv.Atoi(count)
	if s.index < 1 || s.index > s.count || s.count > 1_000_000 {
		return fmt.Errorf("%q is not like 2/8: shards count from 1, up to a million", text)
	}
	return nil
}
