package sim

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"bridgecheck/scenarios"
	"bridgecheck/sim/world"
)

// This file is a worker process as its parent sees it.

// An honest step takes well under a millisecond. Once a hang is known to be
// there, the shrinker waits less for each try.
const (
	patience       = 2 * time.Second
	shrinkPatience = 125 * time.Millisecond
	targetPatience = 5 * time.Minute // A target times its own answers, and can say more about a hang than the watchdog.
)

// process starts a worker when it needs one, and another when that has died.
type process struct {
	subject   Subject
	command   *exec.Cmd
	stdin     io.Closer
	requests  *gob.Encoder
	responses *gob.Decoder
	stderr    head
}

// head keeps the start of what is written to it, which is where a dying process says why.
type head struct{ text bytes.Buffer }

func (h *head) Write(data []byte) (int, error) {
	if h.text.Len() < 1<<16 {
		h.text.Write(data)
	}
	return len(data), nil
}

func (p *process) start() error {
	self, err := os.Executable()
	if err != nil {
		return err
	}
	command := exec.Command(self)
	command.Env = append(os.Environ(), workerVariable+"=1", "GOMAXPROCS=1")
	if p.subject.Target != nil {
		command.Env = append(command.Env, "TZ=UTC") // Or 'localtime' in its SQL would depend on the machine.
	}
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
	return nil
}

func (p *process) stop() {
	if p.command != nil {
		_ = p.stdin.Close()
		_ = p.command.Wait() // How it ended is in its stderr.
		p.command = nil
	}
}

// death is the error of a worker that ended in the middle of a request.
type death struct {
	stderr string
	seed   uint64           // With a journal: the seed that it was at,
	steps  []scenarios.Step // and the steps up to the fatal one.
}

func (d *death) Error() string {
	cause, _, _ := strings.Cut(strings.TrimSpace(d.stderr), "\n")
	if cause == hangMessage {
		return "the step hangs" + world.Culprit(d.stderr)
	}
	return "the process died: " + cmp.Or(cause, "it exited or was killed, with no message") + world.Culprit(d.stderr)
}

// ask returns the worker's result, or else how it died.
func (p *process) ask(req request) (*response, *death, error) {
	if p.command == nil {
		if err := p.start(); err != nil {
			return nil, nil, err
		}
	}
	req.Subject, req.Patience = p.subject, cmp.Or(req.Patience, patience)
	if p.subject.Target != nil {
		req.Patience = targetPatience
	}
	var d death
	sent := p.requests.Encode(req) == nil
	for sent {
		var r response
		if p.responses.Decode(&r) != nil {
			break
		}
		if r.Done {
			return &r, nil, nil
		}
		if r.Seed != d.seed {
			d.seed, d.steps = r.Seed, nil
		}
		d.steps = append(d.steps, *r.Step)
	}
	p.stop()
	d.stderr = p.stderr.text.String()
	return nil, &d, nil
}
