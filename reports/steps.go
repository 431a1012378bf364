package reports

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// This file prints the frames of a trace as text.

// stepPrinter prints frames in aligned columns.
type stepPrinter struct {
	*printer
	clock                            clock
	stepWidth, timeWidth, actorWidth int
	lastStep                         int             // Frames of one step share its number, which is printed once.
	printed                          map[string]bool // The statements that have been printed whole.
}

func (p *printer) frames(frames []Frame) {
	s := stepPrinter{printer: p, clock: clockOf(frames), stepWidth: 3, printed: map[string]bool{}}
	shapes := make([]shape, len(frames))
	for i := range frames {
		frame := &frames[i]
		s.stepWidth = max(s.stepWidth, len(fmt.Sprint(frame.Step)))
		s.timeWidth = max(s.timeWidth, len(s.clock.Show(frame.At)))
		s.actorWidth = max(s.actorWidth, min(24, utf8.RuneCountInString(frame.Actor)))
		shapes[i] = shapeOf(frame)
	}
	for i := 0; i < len(frames); {
		period, turns := repetition(shapes[i:])
		end, note := i+period*turns, ""
		if turns > 1 {
			note = likeSteps(period, frames[i+period:end])
		}
		for ; period > 1; i, period = i+1, period-1 {
			s.frame(&frames[i], "")
		}
		s.frame(&frames[i], note)
		i = end
	}
}

func likeSteps(period int, hidden []Frame) string {
	what, last := fmt.Sprintf("%s like it", counted(len(hidden), "more step")), hidden[len(hidden)-1]
	if period > 1 {
		what = fmt.Sprintf("%s like these %d steps", counted(len(hidden)/period, "more round"), period)
	}
	return fmt.Sprintf("    ... and %s, up to: %s", what, shorten(last.Action, 60))
}

func (s *stepPrinter) frame(frame *Frame, note string) {
	step, text := "", frame.Action
	if frame.Step > 0 && frame.Step != s.lastStep {
		step, s.lastStep = fmt.Sprint(frame.Step), frame.Step
	}
	switch {
	case frame.Paused && frame.Reply == "":
		text += " ... paused"
	case frame.Paused:
		text += " ... " + frame.Reply
	case frame.Reply != "":
		text += " -> " + frame.Reply
	}
	if frame.Fault != "" {
		text += "  [fault: " + frame.Fault + "]"
	}
	if frame.Model != "" && frame.Model != frame.Reply {
		text += "    <- the model says: " + frame.Model
	}
	s.line("%*s  %-*s  %-*s  %s%s", s.stepWidth, step, s.timeWidth, s.clock.Show(frame.At), s.actorWidth, frame.Actor, clip(text, textBytes-300), note)
	indent := strings.Repeat(" ", s.stepWidth+s.timeWidth+s.actorWidth+6)
	for _, detail := range frame.Detail {
		s.block(indent+"  ", s.abridged(detail, frame.Broken != ""))
	}
	if frame.Broken != "" {
		s.block(indent+"^ ", frame.Broken)
	}
}

// abridged cuts a statement of several lines that has been printed before, unless it is in the breaking step.
func (s *stepPrinter) abridged(detail string, breaking bool) string {
	at := strings.LastIndex(detail, "=> ")
	if at < 0 {
		return detail
	}
	statement := strings.TrimRight(detail[:at], " \n")
	if start, _, long := strings.Cut(statement, "\n"); long && s.printed[statement] && !breaking {
		return shorten(start, 66) + " " + detail[at:]
	}
	s.printed[statement] = true
	return detail
}

// shape is what like steps have in common. They may differ in names and numbers.
type shape struct {
	actor, verb, reply, fault string
	words                     int
	paused                    bool
	notable                   *Frame // It makes a step that must be seen unlike any other.
}

func shapeOf(frame *Frame) shape {
	gist := func(text string) string {
		word, _, _ := strings.Cut(text, " ")
		return strings.TrimRightFunc(word, unicode.IsDigit)
	}
	s := shape{gist(frame.Actor), gist(frame.Action), gist(frame.Reply), frame.Fault, strings.Count(frame.Action, " "), frame.Paused, nil}
	if frame.Broken != "" || frame.Model != "" {
		s.notable = frame
	}
	return s
}

const (
	longestRound = 8
	fewestTurns  = 10 // Fewer are quickly read, and their details may matter.
)

// repetition finds a round of steps that repeats at the start of the list. If there is none, it returns one turn of one step.
func repetition(shapes []shape) (period, turns int) {
	for period := 1; period <= longestRound; period++ {
		turns := 1
		for (turns+1)*period <= len(shapes) && slices.Equal(shapes[:period], shapes[turns*period:][:period]) {
			turns++
		}
		if turns >= fewestTurns {
			return period, turns
		}
	}
	return 1, 1
}
