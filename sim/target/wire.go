package target

import (
	"database/sql/driver"
	"encoding/base64"
	"errors"
	"math"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/target/sandbox"
)

// This file is the messages of docs/reference/targets.md.

// call is a line to the target: an operation, or the answer to its last request.
type call struct {
	Process int    `json:"process,omitzero"`
	Now     int64  `json:"now,omitzero"`
	Op      string `json:"op,omitzero"`

	*protocol.Poll
	Lease lease             `json:"lease,omitzero"`
	State protocol.JobState `json:"state,omitzero"`
	Body  string            `json:"body,omitzero"`

	Beat      *protocol.Beat      `json:"beat,omitzero"`
	Authority *protocol.Authority `json:"authority,omitzero"` // The writer to set, and the epoch that is about to end.
	Name      string              `json:"name,omitzero"`      // Of an operation of the program's own.

	Results []result `json:"results,omitzero"`
	Error   string   `json:"error,omitzero"`
	// Where an error is SQLite's own, these are the index of the statement, and the byte in it at which it could not be compiled.
	Statement *int `json:"statement,omitzero"`
	Offset    *int `json:"offset,omitzero"`
}

// answer returns the line that follows a request.
func answer(results []sandbox.Result, err error) call {
	if err == nil {
		return call{Results: resultsOf(results)}
	}
	failed := call{Error: err.Error()}
	if own, is := errors.AsType[*sandbox.Error](err); is {
		failed.Statement, failed.Offset = new(len(results)), own.Offset
	}
	return failed
}

// message is a line from the target: a request, or the end of its operation.
type message struct {
	Batch    []statement `json:"batch"`
	Mode     string      `json:"mode"`
	Database string      `json:"database"`
	Sleep    *float64    `json:"sleep"`

	Uncaught *string `json:"uncaught"`

	Outcome protocol.Outcome `json:"outcome"`
	JobID   string           `json:"job_id"`
	Lease   jsontext.Value   `json:"lease"`
	Offers  *offers          `json:"offers"`
	Health  *health          `json:"health"`
	Fabric  *fabric          `json:"fabric"`
	Error   *string          `json:"error"`
	Fatal   *string          `json:"fatal"`
}

type health struct {
	Alive      *bool               `json:"alive"`
	Durability protocol.Durability `json:"durability"`
}

type fabric struct {
	Live   *int64 `json:"live"`
	Recent *int64 `json:"recent"`
}

// lease is what a poll gave. What the harness does not know of it comes back untouched.
type lease map[string]jsontext.Value

type statement struct {
	SQL  string    `json:"sql"`
	Args arguments `json:"args"`
}

type arguments struct {
	list  []driver.Value
	named map[string]driver.Value
}

func (a *arguments) UnmarshalJSONFrom(d *jsontext.Decoder) error {
	if d.PeekKind() == '{' {
		return json.UnmarshalDecode(d, &a.named)
	}
	return json.UnmarshalDecode(d, &a.list)
}

// messageOptions reads a message. Its schema is closed, and its values are SQLite's.
var messageOptions = json.JoinOptions(json.RejectUnknownMembers(true), jsontext.AllowInvalidUTF8(true),
	json.WithUnmarshalers(json.UnmarshalFromFunc(func(d *jsontext.Decoder, value *driver.Value) (err error) {
		*value, err = readValue(d)
		return err
	})))

var errNoValue = errors.New(`a value is null, a boolean, a number, a string, {"real":NUMBER}, {"blob":BASE64} or {"integer":"DIGITS"} within 64 bits`)

// boxed is a value that JSON cannot hold as it is.
type boxed struct {
	Blob    *[]byte  `json:"blob"`
	Real    *float64 `json:"real"` // An argument that is bound as REAL, even if it is whole.
	Integer *int64   `json:"integer,string"`
}

func readValue(d *jsontext.Decoder) (driver.Value, error) {
	if d.PeekKind() == '{' {
		var box boxed
		switch err := json.UnmarshalDecode(d, &box); {
		case err == nil && box.Blob != nil:
			return *box.Blob, nil
		case err == nil && box.Real != nil:
			return *box.Real, nil
		case err == nil && box.Integer != nil:
			return *box.Integer, nil
		}
		return nil, errNoValue
	}
	token, err := d.ReadToken()
	switch kind := token.Kind(); {
	case err != nil || kind == 'n':
		return nil, err
	case kind == 't':
		return int64(1), nil
	case kind == 'f':
		return int64(0), nil
	case kind == '"':
		return token.String(), nil
	case kind == '0':
		if whole, err := strconv.ParseInt(token.String(), 10, 64); err == nil {
			return whole, nil
		}
		return float64(model.ParsePriority(token.String())), nil
	}
	return nil, errNoValue
}

type result struct {
	Columns      []string `json:"columns"`
	Types        []string `json:"types"`
	Rows         rows     `json:"rows"`
	RowsAffected int64    `json:"rows_affected"`
	LastRowid    int64    `json:"last_rowid"`
}

func resultsOf(from []sandbox.Result) []result {
	results := make([]result, len(from))
	for i, r := range from {
		results[i] = result{r.Columns, r.Types, r.Rows, r.RowsAffected, r.LastRowid}
	}
	return results
}

type rows [][]driver.Value

func (r rows) MarshalJSON() ([]byte, error) {
	text := []byte{'['}
	for i, row := range r {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendRow(text, row)
	}
	return append(text, ']'), nil
}

func appendRow(text []byte, row []driver.Value) []byte {
	text = append(text, '[')
	for i, value := range row {
		if i > 0 {
			text = append(text, ',')
		}
		text = appendValue(text, value)
	}
	return append(text, ']')
}

func appendValue(text []byte, value driver.Value) []byte {
	switch value := value.(type) {
	case int64:
		if -1<<53 < value && value < 1<<53 {
			return strconv.AppendInt(text, value, 10)
		}
		return append(strconv.AppendInt(append(text, `{"integer":"`...), value, 10), `"}`...)
	case float64:
		if math.IsInf(value, 0) {
			return append(strconv.AppendFloat(text, math.Copysign(1, value), 'f', 0, 64), "e999"...)
		}
		return strconv.AppendFloat(text, value, 'g', -1, 64)
	case string:
		text, _ = jsontext.AppendQuote(text, value) // It replaces invalid UTF-8, as any JSON interface must.
		return text
	case []byte:
		return append(base64.StdEncoding.AppendEncode(append(text, `{"blob":"`...), value), `"}`...)
	}
	return append(text, "null"...)
}
