// Package worker is the part of a check of a Go queue that is compiled together with the user's adapter.
package worker

import (
	"bytes"
	"cmp"
	"context"
	"encoding/gob"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"time"

	"bridgecheck/reports"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/leasequeue"
	"bridgecheck/sim/sqlinvariants"
)

func init() { gob.Register(Suite{}) }

// Suite is the lease queue workload, on the adapter that Program was compiled with.
type Suite struct {
	Program string
	Record  reports.Run
	Flags   string
	Own     []sqlinvariants.Invariant
	Source  string // The name of the adapter's folder.
}

// queue is the adapter. It is set only in a worker process.
var queue leasequeue.Queue

// Describe implements [engine.Suite].
func (s Suite) Describe() engine.Description {
	return engine.Description{
		Record: s.Record, Flags: s.Flags, Grammar: leasequeue.Grammar, Shrinking: leasequeue.Shrinking,
		Worker: s.Program, Env: goroutines.Env, Source: s.Source, RepeatEvery: 31,
		Unrepeatable: "the queue is not deterministic. Look for a package variable, a file, the network, or a goroutine that an init function starts",
	}
}

// Open implements [engine.Suite].
func (s Suite) Open() (engine.Simulation, error) { return leasequeue.New(queue, s.Record.Only, s.Own) }

const tryTime = time.Minute

// Try opens the suite in a process of its own, so that an adapter that cannot be checked is told from a queue that is wrong.
func (s Suite) Try(ctx context.Context) (terms leasequeue.Terms, err error) {
	var request bytes.Buffer
	if err := gob.NewEncoder(&request).Encode(s); err != nil {
		return terms, err
	}
	limited, cancel := context.WithTimeout(ctx, tryTime)
	defer cancel()
	command := exec.CommandContext(limited, s.Program, "try")
	command.Stdin, command.Env = &request, append(append(os.Environ(), "GOMAXPROCS=1"), goroutines.Env...)
	out, err := command.Output()
	exit, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case ctx.Err() != nil:
		return terms, ctx.Err()
	case limited.Err() != nil:
		return terms, fmt.Errorf("one run of the adapter does not end within %v; it may spin, or wait for the network or for a real process", tryTime)
	case exited:
		return terms, errors.New(cmp.Or(string(bytes.TrimSpace(exit.Stderr)), "the adapter exits with no message"))
	case err == nil && json.Unmarshal(out, &terms) != nil:
		return terms, fmt.Errorf("an init function prints to standard output, which the harness needs for itself: %.80q", out)
	}
	return terms, err
}

// Main is the whole program. It serves the engine, or else Try.
func Main(adapter leasequeue.Queue) {
	queue = adapter
	// A logger in a package variable holds on to the file that os.Stdout was, and must not garble what the parent reads.
	stdout := *os.Stdout
	*os.Stdout, os.Stdout = *os.Stderr, &stdout
	engine.ServeIfWorker()

	os.Stdout = os.Stderr
	var suite Suite
	err := gob.NewDecoder(os.Stdin).Decode(&suite)
	if err == nil {
		_, err = suite.Open()
	}
	if err == nil {
		err = json.NewEncoder(&stdout).Encode(queue.Terms)
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}
