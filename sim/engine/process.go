package engine

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"time"
)

// This file is a worker process as its parent sees it.

// An honest step takes well under a millisecond. The shrinker waits less, since what it finds is played again in full.
const (
	usualPatience  = 2 * time.Second
	shrinkPatience = 125 * time.Millisecond
	// A simulation that times its subject can say more about a hang than the watchdog.
	ownProcessPatience = 5 * time.Minute
)

// process starts a worker when it needs one, and another when that has ended.
type process struct {
	Description
	suite     Suite
	command   *exec.Cmd
	stdin     io.Closer
	requests  *gob.Encoder
	responses *gob.Decoder
	stderr    lastWords
}

func newProcess(suite Suite) *process { return &process{Description: suite.Describe(), suite: suite} }

// lastWords keeps what a dying process says. The code under test may have logged any amount before that.
type lastWords struct{ text bytes.Buffer }

// deathMark starts the line on which Go or the watchdog says why a process ends.
var deathMark = regexp.MustCompile(`(?m)^(panic: |fatal error: |runtime: |` + hangMessage + `)`)

func (w *lastWords) Write(data []byte) (int, error) {
	const kept = 1 << 16
	if w.text.Len() < 2*kept {
		w.text.Write(data)
	}
	if text := w.text.Bytes(); len(text) >= 2*kept {
		w.text.Next(min(deathAt(text), len(text)-kept))
	}
	return len(data), nil
}

// deathAt returns where the cause of death starts. With no mark, it is the last line, as log.Fatal leaves it.
func deathAt(text []byte) int {
	if mark := deathMark.FindIndex(text); mark != nil {
		return mark[0]
	}
	return bytes.LastIndexByte(bytes.TrimRight(text, " \r\n"), '\n') + 1
}

// start starts a worker, which is killed when ctx ends.
func (p *process) start(ctx context.Context) error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, cmp.Or(p.Worker, self))
	command.Env = append(append(os.Environ(), workerVariable+"=1", "GOMAXPROCS=1"), p.Env...)
	p.stderr.text.Reset()
	command.Stderr = &p.stderr
	stdin, err := command.StdinPipe()
	if err != nil {
		return err
	}
	stdout, err := command.StdoutPipe()
	if err != nil {
		return err
	}
	if err := command.Start(); err != nil {
		return fmt.Errorf("cannot start a worker process: %w", err)
	}
	p.command, p.stdin, p.requests, p.responses = command, stdin, gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	return p.requests.Encode(greeting{p.suite})
}

func (p *process) stop() {
	if p.command != nil {
		_ = p.stdin.Close()
		_ = p.command.Wait() // How it ended is in its stderr.
		p.command = nil
	}
}

// ask carries out a request. A worker that hangs or dies gives a failure like any other, whose steps are those of the journal.
func (p *process) ask(ctx context.Context, req request) (*response, error) {
	if p.command == nil {
		if err := p.start(ctx); err != nil {
			return nil, err
		}
	}
	req.Patience = cmp.Or(req.Patience, usualPatience)
	if p.OwnProcess {
		req.Patience = ownProcessPatience
	}
	last := result{Seed: req.Seeds.First, killedWorker: true}
	for sent := p.requests.Encode(req) == nil; sent; {
		var r response
		if p.responses.Decode(&r) != nil {
			break
		}
		if r.Step == nil {
			if r.Retire {
				p.stop()
			}
			return &r, nil
		}
		if r.Seed != last.Seed {
			last.Seed, last.Script = r.Seed, nil
		}
		last.Script = append(last.Script, *r.Step)
	}
	p.stop()
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	last.Failure = p.causeOfDeath()
	if len(last.Script) > 0 {
		last.Failure.Line = last.Script[len(last.Script)-1].Number
	}
	return &response{Results: []result{last}}, nil
}

func (p *process) causeOfDeath() *Failure {
	stderr := p.stderr.text.String()[deathAt(p.stderr.text.Bytes()):]
	cause, _, _ := strings.Cut(strings.TrimSpace(stderr), "\n")
	switch {
	case cause == hangMessage:
		return &Failure{Invariant: NoCrash, Fatality: Hung, Message: "the step hangs" + placeIn(p.Source, stderr)}
	case cause == slowQueriesMessage:
		return &Failure{Invariant: NotJudged, Fatality: Hung, Message: cause}
	case strings.HasPrefix(cause, "panic: "):
		failure := Panicked(p.Source, "the process died: "+cause, stderr)
		failure.Fatality = Died
		return failure
	}
	cause = cmp.Or(cause, "it exited or was killed, with no message")
	return &Failure{Invariant: NoCrash, Fatality: Died, Message: "the process died: " + cause + placeIn(p.Source, stderr)}
}

// run is ask for work that counts. A run that could not be judged becomes an error or, beside other results, a problem.
func (p *process) run(ctx context.Context, req request) (*response, error) {
	answer, err := p.askUntilSure(ctx, req)
	if err != nil {
		return nil, err
	}
	answer.Results = slices.DeleteFunc(answer.Results, func(r result) bool {
		notJudged := r.Failure != nil && r.Failure.Invariant == NotJudged
		if notJudged && req.Seeds.Count > 0 {
			err = fmt.Errorf("seed %d: %s", r.Seed, r.Failure.Message)
		} else if notJudged {
			err = errors.New(r.Failure.Message)
		}
		return notJudged
	})
	if err != nil && (len(answer.Results) == 0 || req.Uncounted) {
		return nil, err
	} else if err != nil {
		answer.Record.Problems = append(answer.Record.Problems, err.Error())
	}
	return answer, nil
}

// askUntilSure does the work again after a hang, which on a busy or
// suspended machine need not be the subject's, and to find the step that killed a worker.
func (p *process) askUntilSure(ctx context.Context, req request) (*response, error) {
	answer, err := p.ask(ctx, req)
	if err != nil {
		return nil, err
	}
	first := answer.failed()
	if first == nil || !first.killedWorker && first.Failure.Fatality != Hung {
		return answer, nil
	}
	// A journal costs more than a step does, so it is kept only when there is something to find.
	req.Journal = true
	if answer, err = p.ask(ctx, req); err != nil {
		return nil, err
	}
	switch second := answer.failed(); {
	case second == nil && first.Failure.Fatality == Died:
		answer.Results = append(answer.Results, *first) // With no steps, it is left to be found in another way.
	case second != nil && second.killedWorker:
		if len(second.Script) == 0 {
			return nil, fmt.Errorf("a worker failed outside any step: %s", second.Failure.Message)
		}
		// The counts died with the worker, but the record still lists the invariants.
		empty, err := p.ask(ctx, request{})
		if err != nil || empty.Record == nil {
			return nil, cmp.Or(err, fmt.Errorf("no worker starts after this: %s", second.Failure.Message))
		}
		answer.Record = empty.Record
		answer.Record.Seeds = int64(min(1, req.Seeds.Count))
	}
	return answer, nil
}
