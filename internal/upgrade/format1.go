// Package upgrade reads the run.json of earlier releases.
package upgrade

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/reports"
	"bridgecheck/sim/bridge/layout"
)

// Format1 reads format 1, which was always about the bridge protocol. It listed
// no rules, and each of its frames held every row.
var Format1 = reports.Upgrade{From: 1, Decode: decodeFormat1}

// releasedRule matches the rules that the protocol had then. A record is not to be blamed for leaving a later one unchecked.
var releasedRule = regexp.MustCompile(`^(T[1-3]|[QH][1-4]|[SBAC][1-5]|[DL][1-6])$`)

// record is a reports.Run whose traces are those of format 1.
type record struct {
	reports.Run
	Failures []struct {
		reports.Failure
		Trace *trace `json:"trace"`
	} `json:"failures"`
	Traces []trace `json:"traces"`
}

type trace struct {
	Title  string `json:"title"`
	Frames []struct {
		reports.Frame
		State      snapshot  `json:"state"`
		ModelState *snapshot `json:"model_state"`
	} `json:"frames"`
}

type snapshot struct {
	protocol.Control
	Jobs       []protocol.Job       `json:"jobs"`
	Tasks      []protocol.Task      `json:"tasks"`
	Heartbeats []protocol.Heartbeat `json:"heartbeats"`
}

func (s *snapshot) state() *protocol.State {
	return &protocol.State{Control: s.Control, Jobs: s.Jobs, Tasks: s.Tasks, Heartbeats: s.Heartbeats}
}

func decodeFormat1(data []byte) (*reports.Run, error) {
	var old record
	if err := json.Unmarshal(data, &old); err != nil {
		return nil, err
	}
	run := old.Run
	run.Format = reports.Format
	run.Rules = slices.DeleteFunc(layout.Rules(), func(rule reports.Rule) bool { return !releasedRule.MatchString(rule.ID) })
	for _, failure := range old.Failures {
		if failure.Trace != nil {
			failure.Failure.Trace = new(failure.Trace.redraw())
		}
		run.Failures = append(run.Failures, failure.Failure)
	}
	for _, trace := range old.Traces {
		run.Traces = append(run.Traces, trace.redraw())
	}
	// The scope was only among the things not checked.
	if run.Scope == "" && slices.ContainsFunc(run.NotChecked, func(note string) bool { return strings.HasPrefix(note, "all but the transport") }) {
		run.Scope = "the transport only, not the Brain"
	}
	if _, rules, found := strings.Cut(run.Subject, " without "); found && run.Command == "explore" && run.Exploration != nil {
		blameTheModel(&run, rules)
	}
	return &run, nil
}

// blameTheModel marks the failures of a search with rules turned off. Only its subject said so.
func blameTheModel(run *reports.Run, rules string) {
	run.Without = rules
	for i := range run.Failures {
		failure := &run.Failures[i]
		failure.FoundIn = "the model without " + rules
		failure.Replay = strings.Replace(failure.Replay, " replay ", " replay --without "+strings.ReplaceAll(rules, " ", "")+" ", 1)
	}
}

func (t *trace) redraw() reports.Trace {
	redrawn := reports.Trace{Title: t.Title}
	var drawing layout.Drawing
	drawing.KeepWhole()
	for _, frame := range t.Frames {
		drawing.Draw(&frame.Frame, frame.State.state())
		if frame.ModelState != nil {
			frame.Differences = layout.Differences(frame.State.state(), frame.ModelState.state())
		}
		redrawn.Frames = append(redrawn.Frames, frame.Frame)
	}
	return redrawn
}
