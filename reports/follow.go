package reports

import (
	"slices"
	"strconv"
	"strings"
)

// subjects are the rows that a reader can follow through a timeline. They are numbered from 1,
// and known by table and name, so that a row that is removed and added again is still one subject.
type subjects struct {
	list    []subject
	numbers map[string][]int // By name.
}

type subject struct {
	Number      int
	Table, Name string
}

// find returns the row's number, or zero if it has none.
func (s *subjects) find(row *storedRow) int {
	for _, number := range s.numbers[row.name()] {
		if s.list[number-1].Table == row.table.Name {
			return number
		}
	}
	return 0
}

// add makes subjects of the rows that have a state, and so a life to follow.
func (s *subjects) add(rows []*storedRow) {
	for _, row := range rows {
		if row != nil && row.State != "" && s.find(row) == 0 {
			s.list = append(s.list, subject{len(s.list) + 1, row.table.Name, row.name()})
			s.numbers[row.name()] = append(s.numbers[row.name()], len(s.list))
		}
	}
}

// concerned lists the subjects that a frame changes or names. A refused step changes nothing, and may be what the reader is after.
func (s *subjects) concerned(frame *Frame, changed []*storedRow) string {
	var numbers []int
	for _, row := range changed {
		if row != nil {
			numbers = append(numbers, s.find(row))
		}
	}
	for word := range strings.FieldsFuncSeq(frame.Action+" "+frame.Reply, func(r rune) bool { return strings.ContainsRune(` ="`, r) }) {
		numbers = append(numbers, s.numbers[word]...)
	}
	slices.Sort(numbers)
	var words []string
	for _, number := range slices.Compact(numbers) {
		if number > 0 {
			words = append(words, strconv.Itoa(number))
		}
	}
	return strings.Join(words, " ")
}
