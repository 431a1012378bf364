package properties

import (
	"regexp"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model/protocol"
)

func resultKept(c *Checker) {
	op, ok := c.Op.(*protocol.Finish)
	if !ok || !c.answered(protocol.OK) {
		return
	}
	job := protocol.Find(c.After.Jobs, op.JobID)
	if job == nil {
		return
	}
	c.seen()
	switch {
	case len(op.Result) > protocol.MaxResultBytes || len(op.Failure.Code) > protocol.MaxNameBytes:
		if job.Code != protocol.CodeResultTooLarge {
			c.fail("the report of job %q is past its limit, but the job is %s %.80q", job.ID, job.State, job.Code)
		}
	case op.State == protocol.Complete && job.Result != op.Result:
		c.fail("the result of job %q was accepted as %.60q, but result_json holds %.60q", job.ID, op.Result, job.Result)
	case op.State == protocol.Failed && job.Code != op.Failure.Code:
		c.fail("job %q was reported with the code %q, but is stored with %q", job.ID, op.Failure.Code, job.Code)
	case op.State == protocol.Failed && !c.Abstract:
		kept := op.Failure.Message[:min(len(op.Failure.Message), protocol.MaxMessageBytes)]
		c.requireWords(job, "error_json", job.Error, plainWords(kept))
	}
}

func givenResultKept(c *Checker) {
	op, ok := c.Op.(*protocol.Finish)
	if !ok || !c.answered(protocol.OK) || !c.own(op.JobID) {
		return
	}
	job := protocol.Find(c.After.Jobs, op.JobID)
	if job == nil {
		return
	}
	column, stored, words := "result_json", job.Result, wordsOfValues(op.Result)
	if op.State == protocol.Failed {
		column, stored, words = "error_json", job.Error, plainWords(string(op.Failure.Code)+" "+op.Failure.Message)
	}
	if len(words) > 0 {
		c.seen()
	}
	c.requireWords(job, column, stored, words)
}

func (c *Checker) requireWords(job *protocol.Job, column string, stored protocol.Text, words []string) {
	if stored == "" {
		c.fail("the result of job %q was accepted, but its %s is empty", job.ID, column)
		return
	}
	for _, word := range words {
		if !strings.Contains(string(stored), word) {
			c.fail("the result of job %q was accepted with %.40q in it, but its %s is %.80q", job.ID, word, column, stored)
			return
		}
	}
}

// plainWords returns the runs of ASCII letters and digits, which no JSON encoder spells in another way.
func plainWords(text string) []string {
	return strings.FieldsFunc(text, func(r rune) bool { return (r < '0' || r > '9') && (r < 'A' || r > 'Z') && (r < 'a' || r > 'z') })
}

var jsonEscape = regexp.MustCompile(`\\u....|\\.`)

// wordsOfValues returns the plain words of the strings in a JSON text. It leaves out keys, numbers
// and escapes, which a program may rename or respell without losing anything.
func wordsOfValues(text protocol.Text) (words []string) {
	decoder := jsontext.NewDecoder(strings.NewReader(string(text)))
	for {
		if decoder.PeekKind() != '"' {
			if _, err := decoder.ReadToken(); err != nil {
				return words
			}
			continue
		}
		value, err := decoder.ReadValue()
		if err != nil {
			return words
		}
		if parent, position := decoder.StackIndex(decoder.StackDepth()); parent != '{' || position%2 == 0 {
			words = append(words, plainWords(jsonEscape.ReplaceAllString(string(value), " "))...)
		}
	}
}
