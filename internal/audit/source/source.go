// Package source reads the rows of a queue from a SQLite file, a SQL dump, CSV
// or JSON. It writes to none of them, and judges no row.
package source

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	sqlite3 "modernc.org/sqlite/lib"
)

// QueueTable is the table that holds the jobs (Q1).
const QueueTable = "brain_bridge_jobs"

// The places of the columns in a Record: the public ones in the order of Q1, then the rowid.
const (
	ID = iota
	Priority
	Op
	Payload
	State
	Owner
	ExpiresAt
	Result
	Error
	CreatedAt
	UpdatedAt
	Rowid
)

// Columns names the public columns.
var Columns = [Rowid]string{
	"id", "priority", "op", "payload_json", "state", "lease_owner", "lease_expires_at",
	"result_json", "error_json", "created_at", "updated_at",
}

// Kind is the type of a value, as far as the format tells.
type Kind uint8

// The kinds.
const (
	Null Kind = iota
	Text
	Number
	Blob
	Untyped // Text that may stand for a number.
)

// Cell is one value.
type Cell struct {
	Kind Kind
	Text string
}

// Record is a row of the queue. Its Rowid is Null if the input has none.
type Record [Rowid + 1]Cell

// Source is an open input.
type Source interface {
	// Jobs passes on each row of the queue, and returns what it had to assume. Call it once.
	Jobs(each func(*Record) error) (notes []string, err error)
	// Table passes on some columns of another table, or returns ErrAbsent or ErrColumn.
	Table(name string, columns []string, each func([]Cell)) error
	// Schema lists the columns of each table. An export of the queue alone has none.
	Schema() (map[string][]string, error)
	Close() error
}

// ErrAbsent says that the input lacks a table.
var ErrAbsent = errors.New("no such table")

// ErrColumn says that a table lacks a column, whose name follows.
var ErrColumn = errors.New("it has no column")

const (
	maxRowBytes = 32 << 20 // Of one row or statement. A payload has 1 MiB at most (D2).
	headBytes   = 64 << 10 // What is looked at to tell the format, and to find a header.
)

var sqlStart = regexp.MustCompile(`(?is)^(\s|--[^\n]*\n|/\*.*?\*/)*(PRAGMA\s|BEGIN[\s;]|CREATE\s|INSERT\s|DROP\s|ATTACH\s|VACUUM[\s;])`)

// Open tells the format by the content, whatever the file is called.
func Open(ctx context.Context, path string) (Source, error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, errors.Unwrap(err)
	case info.IsDir():
		return nil, errors.New("it is a folder; name a SQLite file, a SQL dump, or a CSV or JSON export")
	case info.Mode().IsRegular() && info.Size() > 0:
		// SQLite is asked first: closing a live database that os.Open opened would drop this process's locks on it.
		if db, err := openFile(ctx, path); err == nil {
			return db, nil
		} else if resultCode(err) != sqlite3.SQLITE_NOTADB {
			return nil, err
		}
	}
	in, err := openText(path)
	if err != nil {
		return nil, err
	}
	switch start := bytes.TrimSpace(in.head); {
	case len(start) == 0:
		err = errors.New("it is empty")
	case bytes.HasPrefix(start, []byte("SQLite format 3")):
		err = errors.New("it starts like a SQLite file, but is damaged or comes through a pipe")
	case start[0] == '[' || start[0] == '{':
		return &jsonRows{text: in}, nil
	case sqlStart.Match(start):
		defer in.Close()
		return loadDump(ctx, in)
	default:
		return csvRows{in}, nil
	}
	return nil, errors.Join(err, in.Close())
}

// text is a file that is read once, a row at a time.
type text struct {
	*bufio.Reader
	file     *os.File
	head     []byte
	sinceRow int // The bytes read since a row ended.
}

func openText(path string) (*text, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, errors.Unwrap(err)
	}
	t := &text{file: file}
	raw := bufio.NewReaderSize(metered{t}, headBytes) // The decoder alone would read 4 KiB at a time.
	t.Reader = bufio.NewReaderSize(transform.NewReader(raw, unicode.BOMOverride(transform.Nop)), headBytes)
	head, err := t.Peek(headBytes)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, errors.Join(err, file.Close())
	}
	t.head = bytes.Clone(head)
	return t, nil
}

// metered keeps a quote that is never closed from pulling the whole file into memory.
type metered struct{ *text }

func (m metered) Read(p []byte) (int, error) {
	if m.sinceRow > maxRowBytes {
		return 0, fmt.Errorf("a row is longer than the limit of %d MiB; is a quote left open?", maxRowBytes>>20)
	}
	n, err := m.file.Read(p)
	m.sinceRow += n
	return n, err
}

func (t *text) Close() error { return t.file.Close() }

func (*text) Schema() (map[string][]string, error)       { return nil, nil }
func (*text) Table(string, []string, func([]Cell)) error { return ErrAbsent }

var separators = strings.NewReplacer(" ", "", "_", "", "-", "")

// columnNamed returns a column's place in a Record, or -1.
func columnNamed(name string) int {
	name = separators.Replace(strings.ToLower(strings.TrimSpace(name)))
	if name == "rowid" || name == "seq" {
		return Rowid
	}
	for i, column := range Columns {
		if name == strings.ReplaceAll(column, "_", "") {
			return i
		}
	}
	return -1
}

// layout gives, for each column of an input, its place in a Record, or -1.
type layout []int

// layoutOf also returns how many public columns it found.
func layoutOf(names []string) (places layout, found int, err error) {
	var seen columnSet
	for _, name := range names {
		place := columnNamed(name)
		if place == Rowid && seen[Rowid] {
			place = -1 // As in SELECT rowid, * on a table that has seq.
		}
		if place >= 0 {
			if seen[place] {
				err = repeatedColumn(place)
			} else if place != Rowid {
				found++
			}
			seen[place] = true
		}
		places = append(places, place)
	}
	return places, found, cmp.Or(seen.complete(), err)
}

// most reports whether so many of the public columns show that the queue is meant.
func most(found int) bool { return found > len(Columns)/2 }

// columnSet is indexed like a Record.
type columnSet [Rowid + 1]bool

// complete returns an error that names the public columns that s lacks.
func (s *columnSet) complete() error {
	var missing []string
	for place, column := range Columns {
		if !s[place] {
			missing = append(missing, column)
		}
	}
	if missing == nil {
		return nil
	}
	return fmt.Errorf("these columns are missing: %s; export SELECT rowid, * FROM %s", strings.Join(missing, ", "), QueueTable)
}

func repeatedColumn(place int) error {
	return fmt.Errorf("the column %s appears twice", Columns[place])
}
