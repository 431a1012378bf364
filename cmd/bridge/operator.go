package main

import (
	"errors"
	"fmt"

	"bridgecheck/impl/replica"
	"bridgecheck/model/protocol"
)

// operate makes a change in the database file, and shows where things stand afterwards.
func operate(g *globals, change func(*replica.Live) error) (err error) {
	live, err := replica.Open(g.DB)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, live.Close()) }()
	if err := change(live); err != nil {
		return err
	}
	control, err := live.Control()
	if err != nil {
		return err
	}
	health, err := live.Health()
	if err != nil {
		return err
	}
	return show(g, struct {
		verdict
		protocol.Authority
		Transport  int64               `json:"transport_generation"`
		Durability protocol.Durability `json:"durability"`
	}{judge(nil), control.Authority, control.Transport, health.Durability}, nil)
}

type setWriterCmd struct {
	Writer    protocol.Writer `arg:"" enum:"val_native,host_bridge" help:"val_native or host_bridge."`
	AcceptLag bool            `help:"Go ahead although no verified replica is current."`
}

func (setWriterCmd) Help() string {
	return "It raises the epoch, which voids every queue lease.\n\n" + example("bridge set-writer host_bridge")
}

func (c setWriterCmd) Run(g *globals) error {
	return operate(g, func(live *replica.Live) error {
		err := live.SetWriter(protocol.SetWriter{Writer: c.Writer, AcceptLag: c.AcceptLag})
		if errors.As(err, new(*protocol.Refusal)) {
			return fmt.Errorf("%w (bridge replica make, or --accept-lag)", err)
		}
		return err
	})
}

type qualifyCmd struct {
	Command  protocol.Command `arg:"" help:"The Brain command."`
	Evidence string           `required:"" placeholder:"TEXT" help:"What verified it independently. It is recorded."`
}

func (qualifyCmd) Help() string {
	return "It cannot be undone.\n\n" + example(`bridge qualify checkpoint --evidence "bridgecheck check, seeds 1 to 10000"`)
}

func (c qualifyCmd) Run(g *globals) error {
	return operate(g, func(live *replica.Live) error {
		return live.Qualify(protocol.Qualify{Command: c.Command, Evidence: c.Evidence})
	})
}

type raiseTransportCmd struct{}

func (raiseTransportCmd) Help() string {
	return "Use it when a worker has died holding a lease.\n\n" + example("bridge raise-transport")
}

func (raiseTransportCmd) Run(g *globals) error { return operate(g, (*replica.Live).RaiseTransport) }

type replicaCmd struct {
	Make    makeCmd    `cmd:"" help:"Copy the database while it is served, and verify the copy."`
	Verify  verifyCmd  `cmd:"" help:"Check a copy against the database's chain."`
	Restore restoreCmd `cmd:"" help:"Replace the database by a copy, losing what came after it."`
}

type makeCmd struct {
	File    string `arg:"" help:"Where the copy goes."`
	Replace bool   `help:"Overwrite the file if it is an earlier copy of this store, once the new copy is verified."`
}

func (makeCmd) Help() string { return example("bridge replica make /backup/bridge.db --replace") }

func (c makeCmd) Run(g *globals) error {
	return operate(g, func(live *replica.Live) error { return live.Make(c.File, c.Replace) })
}

type verifyCmd struct {
	File string `arg:"" help:"The copy."`
}

func (verifyCmd) Help() string { return example("bridge replica verify /backup/bridge.db") }

func (c verifyCmd) Run(g *globals) error {
	return operate(g, func(live *replica.Live) error { return live.Verify(c.File) })
}

type restoreCmd struct {
	File string `arg:"" help:"The copy, which is left as it is."`
}

func (restoreCmd) Help() string {
	return "Stop the servers first. The replaced database is kept beside the new one.\n\n" +
		example("bridge replica restore /backup/bridge.db")
}

func (c restoreCmd) Run(g *globals) error {
	report, err := replica.Restore(g.DB, c.File)
	if err != nil {
		return err
	}
	return show(g, struct {
		verdict
		replica.Restored
	}{judge(nil), report}, nil)
}
