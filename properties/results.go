package properties

import (
	"regexp"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model/protocol"
)

// This file holds the invariant that a result or an error, once accepted, is not lost.

var resultKept = Invariant{ID: "result-kept", Rules: rules("L4"), notInTick: true,
	Promise: "An accepted result is stored as it was sent, and an accepted error with its code and message.",
	Premise: "A result or an error is accepted.",
	check: onOperation(func(c *Checker, op *protocol.Finish) {
		job := protocol.Find(c.After.Jobs, op.JobID)
		switch {
		case !c.exercisedIf(job != nil && c.answered(protocol.OK)):
		case len(op.Result) > protocol.MaxResultBytes || len(op.Failure.Code) > protocol.MaxNameBytes:
			if job.Code != protocol.CodeResultTooLarge {
				c.fail("the report of job %q is past its limit, but the job is %s %.80q", job.ID, job.State, job.Code)
			}
		case op.State == protocol.Complete && job.Result != op.Result:
			c.fail("the result of job %q was accepted as %.60q, but result_json holds %.60q", job.ID, op.Result, job.Result)
		case op.State == protocol.Failed && job.Code != op.Failure.Code:
			c.fail("job %q was reported with the code %q, but is stored with %q", job.ID, op.Failure.Code, job.Code)
		case op.State == protocol.Failed && !c.OnModel:
			kept := op.Failure.Message[:min(len(op.Failure.Message), protocol.MaxMessageBytes)]
			c.requireWords(job, "error_json", job.Error, plainWords(kept))
		}
	}),
	given: &Invariant{
		Promise: "An accepted result or error is stored, though perhaps wrapped or reformatted.",
		Premise: "A result or an error with some text in it is accepted, or a tick takes a job.",
		check: func(c *Checker) {
			if op, is := c.Op.(*protocol.Finish); is {
				c.requireWordsOf(op)
			} else if c.tick && c.Reply != nil && c.undisturbed() {
				c.requireVerdicts()
			}
		},
	},
}

func (c *Checker) requireWordsOf(op *protocol.Finish) {
	job := protocol.Find(c.After.Jobs, op.JobID)
	if job == nil || !c.answered(protocol.OK) || !c.operation.wrote(job.ID) {
		return
	}
	column, stored, words := "result_json", job.Result, wordsOfValues(op.Result)
	if op.State == protocol.Failed {
		column, stored, words = "error_json", job.Error, plainWords(string(op.Failure.Code)+" "+op.Failure.Message)
	}
	c.exercisedIf(len(words) > 0)
	c.requireWords(job, column, stored, words)
}

// requireVerdicts fails unless a tick has ended each job that it took, with a result or an error.
func (c *Checker) requireVerdicts() {
	for _, taken := range c.operation.took {
		c.exercised()
		if job := protocol.Find(c.After.Jobs, taken.id); job != nil && (job.State != protocol.Complete || job.Result == "") && (job.State != protocol.Failed || job.Error == "") {
			c.fail("a tick took job %q, and left it %s with no result or error", job.ID, job.State)
		}
	}
}

// requireWords fails unless a column of the job holds something, and each of the words is in it.
func (c *Checker) requireWords(job *protocol.Job, column string, stored protocol.Text, words []string) {
	if stored == "" {
		c.fail("the result of job %q was accepted, but its %s is empty", job.ID, column)
	} else if i := slices.IndexFunc(words, func(word string) bool { return !strings.Contains(string(stored), word) }); i >= 0 {
		c.fail("the result of job %q was accepted with %.40q in it, but its %s is %.80q", job.ID, words[i], column, stored)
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
		start := decoder.InputOffset()
		token, err := decoder.ReadToken()
		if err != nil {
			return words
		}
		if parent, position := decoder.StackIndex(decoder.StackDepth()); token.Kind() == '"' && (parent != '{' || position%2 == 0) {
			words = append(words, plainWords(jsonEscape.ReplaceAllString(string(text[start:decoder.InputOffset()]), " "))...)
		}
	}
}
