package source

import (
	"bytes"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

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

// untag reads values that are tagged with their types, as libSQL's HTTP interface sends them: {"type": "text", "value": "READY"}.
// The state shows whether a row is written that way, since a result could be such an object in earnest.
func untag(record *Record) {
	plain := func(cell Cell) (Cell, bool) {
		var tagged struct {
			Type  string         `json:"type"`
			Value jsontext.Value `json:"value"`
		}
		if cell.Kind != Text || json.Unmarshal([]byte(cell.Text), &tagged) != nil || tagged.Type == "" {
			return cell, false
		}
		if tagged.Value.Kind() != '"' && tagged.Value.Kind() != '0' {
			return Cell{}, tagged.Type == "null"
		}
		text := string(tagged.Value)
		_ = json.Unmarshal(tagged.Value, &text) // A number stays as it is written.
		return Cell{Untyped, text}, true
	}
	if _, tagged := plain(record[State]); !tagged {
		return
	}
	for i := range record {
		if cell, tagged := plain(record[i]); tagged {
			record[i] = cell
		}
	}
}
