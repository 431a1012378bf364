package source

import (
	"cmp"
	"errors"
	"fmt"
	"io"

	"github.com/go-json-experiment/json/jsontext"
)

// jsonRows finds the jobs in JSON by their columns, however deep they lie and whatever the members around them are called.
// A job is an object that has most of the public columns, or an array whose values most of those columns name.
type jsonRows struct {
	*text
	decoder *jsontext.Decoder
	each    func(*Record) error // Nil on the pass that only looks for column names.
	keys    map[string]int      // The places of the keys met so far, as they are spelled.
	names   map[int64]layout    // The queue's column names, by the offset of the object that has them.
	scanned bool                // Whether names covers the whole file.
	latest  layout              // The column names that were last met or assumed.
	miss    error               // Why the first thing that came close is not a job.

	count  int
	parts  parts
	nulls  nulls
	notes  []string
	record Record
	cells  []Cell
	buffer []byte
}

// object is a JSON object that is being read.
type object struct {
	offset  int64
	unnamed bool // It holds arrays that were read before any column names.
}

// list is a JSON array that is being read, or else the values at the top of the file.
type list struct {
	offset int64
	in     *object // The nearest object around it, or nil.
	places layout  // Of its elements that are arrays.
	names  []string
	jobs   bool  // Whether an element is a job. Then all must be, so that none is passed over.
	stray  error // Why the first element that is no job is none.
}

const (
	keysKept   = 1000 // It bounds jsonRows.keys, in a file whose every row has keys of its own.
	maxColumns = 2000 // As in SQLite.
	nameKey    = -2   // The place of the key "name", which an object that describes a column has.
)

var errNotARow = errors.New("it is not a job, although the values beside it are")

func (j *jsonRows) Jobs(each func(*Record) error) ([]string, error) {
	j.each, j.names = each, map[int64]layout{}
	if err := j.walk(); err != nil {
		return nil, fmt.Errorf("row %d: %w", j.count+1, err)
	}
	if j.count == 0 && j.miss != nil {
		return nil, fmt.Errorf("it holds no queue; in what comes closest to a job, %w", j.miss)
	} else if j.count == 0 && j.latest == nil {
		return nil, errors.New("it holds no queue: no object or array in it has the columns of a job")
	}
	return append(j.notes, append(j.parts.notes(), j.nulls.notes()...)...), nil
}

func (j *jsonRows) walk() (err error) {
	// A damaged payload is a finding, so it must not stop the reading. Repeated columns are caught by name.
	j.decoder = jsontext.NewDecoder(j.Reader, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
	j.keys = map[string]int{}
	top := list{offset: -1}
	for err == nil && j.decoder.PeekKind() != 0 {
		err = j.element(&top)
	}
	if err == nil {
		_, err = j.decoder.ReadToken()
	}
	switch {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the file ends too early; export it again")
	case errors.Is(err, io.EOF):
		return nil
	}
	return err
}

// rest calls next at each value or name that is left of an array or an object, and reads its end.
func (j *jsonRows) rest(next func() error) (err error) {
	for err == nil && j.decoder.PeekKind() != ']' && j.decoder.PeekKind() != '}' {
		err = next()
	}
	if err == nil {
		_, err = j.decoder.ReadToken()
	}
	return err
}

func (j *jsonRows) element(l *list) error {
	j.sinceRow = 0
	switch j.decoder.PeekKind() {
	case '{':
		return j.object(l, true)
	case '[':
		return j.array(l)
	}
	cell, err := j.cell()
	l.addName(cell.Text)
	return cmp.Or(err, l.other(errNotARow))
}

func (l *list) addName(name string) {
	if len(l.names) < maxColumns {
		l.names = append(l.names, name)
	}
}

// other notes an element that is not a job, which is an error among jobs.
func (l *list) other(why error) error {
	if l.jobs {
		return why
	}
	l.stray = cmp.Or(l.stray, why)
	return nil
}

// object reads a job, or else looks for jobs inside the object. It is an element of l, or lies deeper within one.
func (j *jsonRows) object(l *list, isElement bool) error {
	if _, err := j.decoder.ReadToken(); err != nil {
		return err
	}
	var (
		this     = object{offset: j.decoder.InputOffset()}
		before   = j.count
		record   Record
		seen     columnSet
		found    int
		name     Cell
		repeated error
	)
	err := j.rest(func() error {
		place, err := j.key()
		switch kind := j.decoder.PeekKind(); {
		case err != nil:
		case place >= 0:
			if place != Rowid && seen[place] {
				repeated = repeatedColumn(place)
			} else if place != Rowid {
				found++
			}
			seen[place] = true
			record[place], err = j.cell()
		case place == nameKey && kind == '"':
			name, err = j.cell()
		case kind == '{' && !most(found):
			j.sinceRow = 0
			err = j.object(l, false)
		case kind == '[' && !most(found):
			this, err = j.member(this)
		default:
			err = j.decoder.SkipValue()
		}
		return err
	})
	if err != nil {
		return err
	}
	// Some encoders leave out what is null.
	seen[Owner], seen[ExpiresAt], seen[Result], seen[Error] = true, true, true, true
	fault := cmp.Or(repeated, seen.complete())
	switch {
	case most(found) && j.count > before:
		return errors.New("it is a job that has other jobs inside it; export only the queue's own columns")
	case most(found) && fault != nil:
		return fault
	case most(found) && isElement:
		return j.emitElement(l, &record)
	case most(found):
		return j.emit(l, &record)
	case found > 1 || repeated != nil:
		j.miss = cmp.Or(j.miss, fault)
	}
	if !isElement || j.count > before {
		return nil
	}
	l.addName(name.Text)
	return l.other(fault)
}

// key reads a member's name, and returns its place in a Record, or nameKey, or -1.
func (j *jsonRows) key() (int, error) {
	key, err := j.decoder.ReadValue()
	if err != nil {
		return -1, err
	}
	place, known := j.keys[string(key)]
	if !known {
		if place = columnNamed(j.unquote(key)); string(key) == `"name"` {
			place = nameKey
		}
		if len(j.keys) < keysKept {
			j.keys[string(key)] = place
		}
	}
	return place, nil
}

// member reads an array that is a member of an object, and returns the object as it is afterwards. The array may hold jobs, or name their columns.
func (j *jsonRows) member(in object) (object, error) {
	if _, err := j.decoder.ReadToken(); err != nil {
		return in, err
	}
	l := list{offset: j.decoder.InputOffset(), in: &in}
	if err := j.rest(func() error { return j.element(&l) }); err != nil || len(l.names) == 0 {
		return in, err
	}
	places, found, err := layoutOf(l.names)
	switch {
	case !most(found):
		if found > 1 {
			j.miss = cmp.Or(j.miss, err)
		}
		return in, nil
	case in.unnamed && j.each != nil && !j.scanned:
		return in, errors.New("through a pipe, the names of the columns must come before the rows")
	}
	j.names[in.offset], j.latest = places, places
	return in, err
}

func (j *jsonRows) emitElement(l *list, record *Record) error {
	l.jobs = true
	if l.stray != nil {
		return fmt.Errorf("an earlier value in its list is no job: %w", l.stray)
	}
	return j.emit(l, record)
}

func (j *jsonRows) emit(l *list, record *Record) error {
	if j.each == nil {
		return nil
	}
	j.record = *record
	if j.record[State].Kind == Text {
		untag(&j.record)
	}
	// A row that has a real null shows that the exporter can write one, so its words mean what they say.
	if r := &j.record; r[Owner].Kind != Null && r[ExpiresAt].Kind != Null && r[Result].Kind != Null && r[Error].Kind != Null {
		j.nulls.read(r)
	}
	if err := j.parts.add(l.offset, j.record[ID].Text); err != nil {
		return err
	}
	if err := j.each(&j.record); err != nil {
		return err
	}
	j.count++
	return nil
}
