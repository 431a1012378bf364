package source

import (
	"cmp"
	"fmt"
	"slices"

	"bridgecheck/model/protocol"
)

// array reads an element of l that is an array: a job, a header, or a list in turn.
func (j *jsonRows) array(l *list) error {
	if _, err := j.decoder.ReadToken(); err != nil {
		return err
	}
	first := j.decoder.PeekKind()
	// A row starts with a plain value, unless its values are tagged with their types. Such rows have their names before them.
	isRow := first == '"' || first == '0' || l.places != nil || first == 'n' && l.offset >= 0 ||
		first == '{' && l.in != nil && j.names[l.in.offset] != nil
	if !isRow {
		inner := list{offset: j.decoder.InputOffset(), in: l.in}
		return j.rest(func() error { return j.element(&inner) })
	}
	j.cells = j.cells[:0]
	err := j.rest(func() error {
		cell, err := j.cell()
		if len(j.cells) <= maxColumns {
			j.cells = append(j.cells, cell)
		}
		return err
	})
	if err != nil || j.each == nil {
		return err
	}
	if l.places == nil {
		if isJob, err := j.findNames(l); !isJob || err != nil {
			return err
		}
	}
	if len(j.cells) != len(l.places) {
		return j.misfit(l.places)
	}
	record := j.recordUnder(l.places)
	return j.emitElement(l, &record)
}

func (j *jsonRows) misfit(places layout) error {
	return fmt.Errorf("it has %d values, and there are %d columns", len(j.cells), len(places))
}

func (j *jsonRows) recordUnder(places layout) (record Record) {
	for i, place := range places {
		if place >= 0 {
			record[place] = j.cells[i]
		}
	}
	return record
}

// findNames sets the columns of a list, if the array that was just read is its header or its first job.
func (j *jsonRows) findNames(l *list) (isJob bool, err error) {
	var texts []string
	for _, cell := range j.cells {
		texts = append(texts, cell.Text)
	}
	if places, found, err := layoutOf(texts); most(found) {
		l.places, l.stray, j.latest = places, nil, places // A title may stand above a header.
		return false, err
	}
	why := fmt.Errorf(`it has %d values and no column names; export {"columns": [...], "rows": [...]}`, len(j.cells))
	if l.in != nil {
		if j.names[l.in.offset] == nil && len(j.cells) >= len(Columns) {
			l.in.unnamed = true
			j.scan()
		}
		if places := j.names[l.in.offset]; len(places) == len(j.cells) && places != nil {
			l.places = places
			return true, nil
		} else if places != nil {
			why = j.misfit(places)
		}
	}
	if j.fits(j.latest) { // As on a later page, which need not repeat the names.
		l.places = j.latest
		return true, nil
	}
	for _, names := range [][]string{Columns[:], append([]string{"rowid"}, Columns[:]...)} {
		if places, _, _ := layoutOf(names); j.fits(places) {
			l.places, j.latest = places, places
			j.notes = append(j.notes, fmt.Sprintf("The rows have no column names, so they are taken as %v.", names))
			return true, nil
		}
	}
	j.miss = cmp.Or(j.miss, why)
	return false, l.other(why)
}

// fits reports whether the array that was just read, which has no names of its own, is recognisably a job under these.
func (j *jsonRows) fits(places layout) bool {
	if places == nil || len(places) != len(j.cells) {
		return false
	}
	record := j.recordUnder(places)
	untag(&record)
	return slices.Contains([]protocol.JobState{protocol.Ready, protocol.Leased, protocol.Complete, protocol.Failed}, protocol.JobState(record[State].Text)) ||
		slices.Contains([]string{protocol.OpBrain, protocol.OpReadText}, record[Op].Text)
}

// scan reads the whole file once more, if it can, for names that follow their rows. The main pass reports any fault in the file.
func (j *jsonRows) scan() {
	if j.scanned {
		return
	}
	if info, err := j.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return
	}
	again, err := openText(j.file.Name())
	if err != nil {
		return
	}
	defer again.Close()
	_ = (&jsonRows{text: again, names: j.names}).walk()
	j.scanned = true
}
