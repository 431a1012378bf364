package engine

import (
	"context"
	"fmt"
	"slices"

	"bridgecheck/reports"
	"bridgecheck/scenarios"
)

// Session is a search that has no seeds: its caller makes up each run. It counts, shrinks and saves as a Check does.
type Session struct {
	collector *collector
	suite     Suite
}

// Snapshotter is a Simulation that can show where its latest run has ended, in an encoding of its own.
type Snapshotter interface {
	Snapshot() ([]byte, error)
}

// NewSession returns a session that saves its failures beneath the folder out.
func NewSession(command string, suite Suite, out string) *Session {
	c := newCollector(command, suite, out, nil)
	c.unseeded = true
	return &Session{c, suite}
}

// Conclude saves the failures, and returns the record of every run that counted. The caller adds its own findings, and judges it again.
func (s *Session) Conclude() *reports.Run { return s.collector.conclude(context.Background()) }

// Properties returns how the invariants have fared so far.
func (s *Session) Properties() (properties []reports.Property) {
	s.collector.locked(func() { properties = slices.Clone(s.collector.run.Properties) })
	return properties
}

// Player plays one run at a time, in a worker process of its own.
type Player struct {
	collector *collector
	process   *process
}

// NewPlayer returns a player, which must be closed. Several can play side by side.
func (s *Session) NewPlayer() *Player { return &Player{s.collector, newProcess(s.suite)} }

// Close ends the worker process.
func (p *Player) Close() { p.process.stop() }

// Played is what became of a run.
type Played struct {
	Steps    []scenarios.Step // As they took effect. Each keeps its Line.
	Digest   reports.Digest
	Failure  *Failure
	Snapshot []byte

	request request
	result  result
}

// Play plays the steps and their ending.
func (p *Player) Play(ctx context.Context, steps []scenarios.Step) (*Played, error) {
	return p.play(ctx, request{Script: write(steps)})
}

// Reach plays the steps with no ending, and takes a snapshot.
func (p *Player) Reach(ctx context.Context, steps []scenarios.Step) (*Played, error) {
	return p.play(ctx, request{Script: write(steps), NoEnding: true, Snapshot: true})
}

// Repeat plays a run again, and counts nothing of that.
func (p *Player) Repeat(ctx context.Context, played *Played) (*Played, error) {
	req := played.request
	req.Uncounted = true
	return p.play(ctx, req)
}

func (p *Player) play(ctx context.Context, req request) (*Played, error) {
	answer, err := p.process.run(ctx, req)
	if err != nil {
		return nil, err
	}
	r := answer.Results[len(answer.Results)-1] // If there are two, the first try killed its worker, and that comes last.
	if !req.Uncounted && answer.Record != nil {
		answer.Record.Digest = r.Digest
		p.collector.locked(func() { p.collector.run.Add(answer.Record) })
	}
	steps, err := r.Script.read(p.process.Grammar)
	return &Played{Steps: steps, Digest: r.Digest, Failure: r.Failure, Snapshot: answer.Snapshot, request: req, result: r}, err
}

// Report shrinks a run that failed, and adds it to the record. It returns an error if the run does not fail in a new process.
func (p *Player) Report(ctx context.Context, failed *Played) error {
	e := explainer{process: p.process, best: failed.result, progress: p.collector.saveProvisionally(failed.result)}
	if !e.explain(ctx, seedRange{}) && ctx.Err() == nil {
		return fmt.Errorf("this did not happen again, so it is no violation (%s): %s", p.process.Unrepeatable, failed.Failure.Message)
	}
	p.collector.addFound(e.best, 0)
	return nil
}
