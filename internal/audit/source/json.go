package source

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// jsonRows reads rows that are objects or arrays: in an array, one after another, or under "rows".
type jsonRows struct {
	*text
	decoder *jsontext.Decoder
	each    func(*Record) error
	places  layout         // Of rows that are arrays.
	keys    map[string]int // The places of the keys met so far, as they are spelled.
	count   int
	notes   []string
	record  Record
	cells   []Cell
	buffer  []byte
}

// keysKept bounds jsonRows.keys, in a file whose every row has keys of its own.
const keysKept = 1000

// The members under which SQLite clients and APIs return rows.
var rowMembers = []string{"rows", "data", "results", QueueTable}

// A damaged payload is a finding, so it must not stop the reading. Repeated columns are caught by name.
func newDecoder(r io.Reader) *jsontext.Decoder {
	return jsontext.NewDecoder(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func (j *jsonRows) Jobs(each func(*Record) error) ([]string, error) {
	j.decoder, j.each, j.keys = newDecoder(j.Reader), each, map[string]int{}
	read := j.list
	if startsWithRow(j.head) {
		read = j.row
	} else if j.decoder.PeekKind() == '{' {
		read = j.envelope
	}
	for {
		if err := read(); err != nil {
			if errors.Is(err, io.ErrUnexpectedEOF) {
				err = errors.New("the file ends too early; export it again")
			}
			return nil, fmt.Errorf("row %d: %w", j.count+1, err)
		}
		if j.decoder.PeekKind() == 0 {
			break
		}
	}
	if _, err := j.decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("after row %d: %w", j.count, err)
	}
	if j.count == 0 && j.places == nil {
		return nil, errors.New(`it holds no queue: there are no rows, at the top or under "rows"`)
	}
	return j.notes, nil
}

// startsWithRow reports whether the first value is itself a row, as in JSON Lines.
func startsWithRow(head []byte) bool {
	decoder := newDecoder(bytes.NewReader(head))
	if first, _ := decoder.ReadToken(); first.Kind() == '[' {
		return decoder.PeekKind() == '"' || decoder.PeekKind() == '0'
	}
	for {
		name, err := decoder.ReadToken()
		if err != nil || name.Kind() != '"' {
			return false
		}
		// An API's envelope may well have an id, a state and a created_at of its own.
		if column := columnNamed(name.String()); column > ID && column != State && column != CreatedAt {
			return true
		}
		if decoder.SkipValue() != nil {
			return false
		}
	}
}

// within reads an array or an object, and calls element at each value or name.
func within(decoder *jsontext.Decoder, element func() error) error {
	_, err := decoder.ReadToken()
	for err == nil && decoder.PeekKind() != ']' && decoder.PeekKind() != '}' {
		err = element()
	}
	if err == nil {
		_, err = decoder.ReadToken()
	}
	return err
}

func (j *jsonRows) list() error { return within(j.decoder, j.row) }

func (j *jsonRows) envelope() error {
	return within(j.decoder, func() error {
		token, err := j.decoder.ReadToken()
		if err != nil {
			return err
		}
		switch name := token.String(); {
		case name == "columns":
			return j.columns(j.decoder)
		case slices.Contains(rowMembers, name) && j.decoder.PeekKind() == '[':
			return j.list()
		}
		return j.decoder.SkipValue()
	})
}

func (j *jsonRows) columns(decoder *jsontext.Decoder) (err error) {
	var names []string
	if err := json.UnmarshalDecode(decoder, &names); err != nil {
		return fmt.Errorf(`"columns" must be an array of names: %w`, err)
	}
	j.places, _, err = layoutOf(names)
	return err
}

// laterColumns reads the file a second time, for a "columns" that follows the rows.
func (j *jsonRows) laterColumns() error {
	if info, err := j.file.Stat(); err != nil || !info.Mode().IsRegular() {
		return errors.New(`through a pipe, "columns" must come before "rows"`)
	}
	again, err := openText(j.file.Name())
	if err != nil {
		return err
	}
	defer again.Close()
	decoder := newDecoder(again.Reader)
	skip := func() error {
		again.sinceRow = 0
		return decoder.SkipValue()
	}
	return within(decoder, func() error {
		if name, err := decoder.ReadToken(); err != nil {
			return err
		} else if name.String() == "columns" {
			return j.columns(decoder)
		} else if decoder.PeekKind() == '[' {
			return within(decoder, skip)
		}
		return skip()
	})
}

func (j *jsonRows) row() error {
	j.sinceRow, j.record = 0, Record{}
	switch j.decoder.PeekKind() {
	case '{':
		return j.object()
	case '[':
		return j.array()
	}
	value, err := j.decoder.ReadValue()
	if err == nil {
		err = fmt.Errorf("%.40q is not a row: it must be an object or an array", value)
	}
	return err
}

func (j *jsonRows) emit() error {
	err := j.each(&j.record)
	if err == nil {
		j.count++
	}
	return err
}

func (j *jsonRows) object() error {
	var seen columnSet
	err := within(j.decoder, func() error {
		key, err := j.decoder.ReadValue()
		if err != nil {
			return err
		}
		place, known := j.keys[string(key)]
		if !known {
			place = columnNamed(j.unquote(key))
			if len(j.keys) < keysKept {
				j.keys[string(key)] = place
			}
		}
		if place < 0 {
			return j.decoder.SkipValue()
		} else if seen[place] && place != Rowid {
			return repeatedColumn(place)
		}
		seen[place] = true
		j.record[place], err = j.cell()
		return err
	})
	// Some encoders leave out what is null.
	seen[Owner], seen[ExpiresAt], seen[Result], seen[Error] = true, true, true, true
	if err := cmp.Or(err, seen.complete()); err != nil {
		return err
	}
	return j.emit()
}

func (j *jsonRows) array() error {
	j.cells = j.cells[:0]
	err := within(j.decoder, func() error {
		cell, err := j.cell()
		j.cells = append(j.cells, cell)
		return err
	})
	if err == nil && j.places == nil && bytes.TrimSpace(j.head)[0] == '{' {
		err = j.laterColumns()
	}
	if err != nil {
		return err
	}
	if j.places == nil {
		if isHeader, err := j.guessColumns(); isHeader || err != nil {
			return err
		}
	}
	if len(j.cells) != len(j.places) {
		return fmt.Errorf("it has %d values, and there are %d columns", len(j.cells), len(j.places))
	}
	for i, place := range j.places {
		if place >= 0 {
			j.record[place] = j.cells[i]
		}
	}
	return j.emit()
}

// guessColumns takes the first array for a header, or else for the public columns in their order.
func (j *jsonRows) guessColumns() (isHeader bool, err error) {
	var names []string
	for _, cell := range j.cells {
		names = append(names, cell.Text)
	}
	places, found, err := layoutOf(names)
	if found > len(Columns)/2 {
		j.places = places
		return true, err
	}
	names = Columns[:]
	if len(j.cells) > len(names) && j.cells[0].Kind == Number {
		names = append([]string{"rowid"}, names...)
	}
	if len(j.cells) != len(names) {
		return false, fmt.Errorf(`it has %d values and no column names; export {"columns": [...], "rows": [...]}`, len(j.cells))
	}
	j.places, _, _ = layoutOf(names)
	j.notes = append(j.notes, fmt.Sprintf("The rows have no column names, so they are taken as %v.", names))
	return false, nil
}

func (j *jsonRows) cell() (Cell, error) {
	value, err := j.decoder.ReadValue()
	switch {
	case err != nil || value.Kind() == 'n':
		return Cell{}, err
	case value.Kind() == '"':
		return Cell{Untyped, j.unquote(value)}, nil // Clients quote the integers that a double cannot hold.
	case value.Kind() == '0':
		return Cell{Number, string(value)}, nil
	}
	return Cell{Text, string(value)}, nil // A JSON column that the exporter parsed.
}

// unquote is faster than the decoder's tokens, which would also make one ID of two that differ only in invalid UTF-8.
func (j *jsonRows) unquote(value jsontext.Value) string {
	if bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	j.buffer, _ = jsontext.AppendUnquote(j.buffer[:0], value) // The decoder has checked the syntax.
	return string(j.buffer)
}
