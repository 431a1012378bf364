package source

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/dustin/go-humanize/english"
)

// How many rows are looked at to tell whether a spreadsheet saved the file, and how many bytes of them.
const (
	sampleRows  = 1000
	sampleBytes = 8 << 20
)

type csvRows struct{ *text }

// header is where a file's column names are, and how its cells are separated.
type header struct {
	line   int
	comma  rune
	names  []string
	places layout
}

func newCSV(r io.Reader, comma rune) *csv.Reader {
	reader := csv.NewReader(r)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = comma, -1, comma != '\t'
	reader.LazyQuotes = comma == '\t' || comma == '|' // With these, sqlite3 leaves a payload's quotes as they are.
	return reader
}

// findHeader returns the first line that names the public columns. A title may stand above it.
func findHeader(head []byte) (header, error) {
	line, closest := 0, 1
	failure := fmt.Errorf("it holds no queue: it is not SQLite, SQL or JSON, and no line is a CSV header with the columns %s",
		strings.Join(Columns[:], ", "))
	for text := range bytes.Lines(head) {
		line++
		for _, comma := range ",;\t|" {
			names, _ := newCSV(bytes.NewReader(text), comma).Read() // A line that is not CSV has no names.
			places, found, err := layoutOf(names)
			if err == nil {
				return header{line, comma, names, places}, nil
			} else if found > closest {
				closest, failure = found, fmt.Errorf("line %d: %w", line, err)
			}
		}
	}
	return header{}, failure
}

// csvRow is a record with the line that it starts on.
type csvRow struct {
	Record
	line int
}

func (c csvRows) Jobs(each func(*Record) error) ([]string, error) {
	if bytes.IndexByte(c.head, '\n') < 0 { // As Excel saves "CSV (Macintosh)".
		c.head, c.Reader = bytes.ReplaceAll(c.head, []byte("\r"), []byte("\n")), bufio.NewReaderSize(crLines{c.Reader}, headBytes)
	}
	h, err := findHeader(c.head)
	if err != nil {
		return nil, err
	}
	for range h.line {
		_, _ = c.ReadSlice('\n') // These lines are in the head, so they fit the buffer.
	}
	reader := newCSV(c.Reader, h.comma)
	reader.ReuseRecord = true

	var sample []csvRow
	var row csvRow
	for len(sample) < sampleRows && reader.InputOffset() < sampleBytes {
		if err = c.next(reader, &h, &row); err != nil {
			break
		}
		sample = append(sample, row)
	}
	sheet := sheetOf(sample, h.comma)
	var nulls nulls
	pass := func(row *csvRow) error {
		nulls.read(&row.Record)
		if err := sheet.undo(&row.Record); err != nil {
			return fmt.Errorf("line %d: %w", row.line, err)
		}
		return each(&row.Record)
	}
	for i := range sample {
		if err := pass(&sample[i]); err != nil {
			return nil, err
		}
	}
	for err == nil {
		if err = c.next(reader, &h, &row); err == nil {
			err = pass(&row)
		}
	}
	if !errors.Is(err, io.EOF) {
		return nil, err
	}
	return append(sheet.notes(), nulls.notes()...), nil
}

// next reads a row that is neither blank nor the header again.
func (c csvRows) next(reader *csv.Reader, h *header, row *csvRow) error {
	for {
		cells, err := reader.Read()
		if syntax, ok := errors.AsType[*csv.ParseError](err); ok {
			return fmt.Errorf("line %d: %w", h.line+syntax.StartLine, syntax.Err)
		} else if err != nil {
			return err
		}
		c.sinceRow = 0
		if !slices.ContainsFunc(cells, filled) || slices.Equal(cells, h.names) {
			continue
		}
		line, _ := reader.FieldPos(0)
		*row = csvRow{line: h.line + line}
		if err := h.fill(&row.Record, cells); err != nil {
			return fmt.Errorf("line %d, which starts with %.40q, %w", row.line, cells[0], err)
		}
		return nil
	}
}

func filled(cell string) bool { return strings.TrimSpace(cell) != "" }

// fill puts the cells of a line in an empty record, or says why they are not a job.
func (h *header) fill(record *Record, cells []string) error {
	// A line may have more cells than the header if they are blank, and fewer if those columns are not read.
	shared := min(len(cells), len(h.places))
	if slices.ContainsFunc(cells[shared:], filled) || slices.ContainsFunc(h.places[shared:], func(place int) bool { return place >= 0 }) {
		return fmt.Errorf("has %s, and the header has %d; remove it if it is not a job, or export the table again",
			english.Plural(len(cells), "cell", ""), len(h.places))
	}
	var jsonNull columnSet
	for i, place := range h.places[:shared] {
		if place < 0 {
			continue
		}
		text := cells[i]
		if place != Payload {
			text = strings.TrimSpace(text)
		}
		// An ID is never NULL in a sound queue, so that word is taken for its name.
		if text == "" || place != ID && (strings.EqualFold(text, "NULL") || text == `\N`) {
			jsonNull[place] = text == "null"
		} else {
			record[place] = Cell{Untyped, text}
		}
	}
	// A result may be the JSON null. A file that spells NULL that way does so for the error too.
	if record[State].Text == "COMPLETE" && jsonNull[Result] && !jsonNull[Error] {
		record[Result] = Cell{Untyped, "null"}
	}
	if record[Payload].Kind == Null && record[State].Kind == Null && record[CreatedAt].Kind == Null {
		return errors.New("has no payload, state or creation time; remove it if it is a total or a note")
	}
	return nil
}

// crLines reads a file whose lines end in a bare carriage return.
type crLines struct{ io.Reader }

func (r crLines) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	copy(p, bytes.ReplaceAll(p[:n], []byte("\r"), []byte("\n")))
	return n, err
}
