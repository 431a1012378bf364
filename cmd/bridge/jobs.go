package main

import (
	"errors"
	"fmt"
	"math"
	"os"
	"strings"
	"time"

	"golang.org/x/term"

	"bridgecheck/impl/client"
	"bridgecheck/impl/syntax"
	"bridgecheck/impl/wire"
	"bridgecheck/model/protocol"
)

type submitCmd struct {
	waiting
	Priority float64  `placeholder:"N" help:"Higher runs first, up to 1e9."`
	Timeout  int      `default:"60" placeholder:"SECONDS" help:"How long the command may run, 1 to 120 (default ${default})."`
	Command  []string `arg:"" sep:"none" help:"The Brain command and its arguments."`
}

func (submitCmd) Help() string {
	help := "Brain commands (JSON is an array of strings):\n\n"
	for c := protocol.CmdStatus; c <= protocol.LastCommand; c++ {
		help += "  " + syntax.Usage(c) + "\n"
	}
	return help + "\n" + example(`bridge submit ensure-task docs --workstream site --success "The docs build" --value 5`)
}

func (c submitCmd) Validate() error {
	if c.Timeout < 1 || c.Timeout > protocol.MaxTimeoutSeconds {
		return fmt.Errorf("--timeout must be 1 to %d", protocol.MaxTimeoutSeconds)
	}
	if math.IsNaN(c.Priority) {
		return errors.New("--priority must be a number")
	}
	return nil
}

func (c submitCmd) Run(g *globals) error {
	bridge, err := c.checkedClient(g)
	if err != nil {
		return err
	}
	bridge.Priority, bridge.Timeout = protocol.Priority(c.Priority), c.Timeout
	receipt, err := bridge.Submit(g.ctx, c.Command...)
	if receipt.JobID == "" {
		return err
	}
	v := judge(err)
	v.JobID = receipt.JobID
	if !g.JSON {
		v.Error = "" // It goes to standard error.
	}
	return show(g, struct {
		verdict
		Result protocol.Result `json:"result"`
	}{v, receipt.Result}, err)
}

type jobCmd struct {
	address
	Wait uint32 `placeholder:"SECONDS" help:"How long to wait for the job to end."`
	ID   string `arg:"" help:"The job's ID."`
}

func (jobCmd) Help() string {
	return "The exit code says what became of the job.\n\n" + example("bridge job 01a2b3c4-0000-7000-8000-5d6e7f809a1b --wait 60")
}

func (c jobCmd) Run(g *globals) error {
	job, err := c.read(g)
	if refusal, ok := errors.AsType[*protocol.Refusal](err); ok && refusal.Outcome == protocol.Missing {
		return &client.UnknownError{JobID: c.ID, Err: err}
	}
	if err != nil {
		return err
	}
	_, err = client.Settle(job)
	return show(g, job, err)
}

func (c jobCmd) read(g *globals) (job protocol.JobView, err error) {
	if c.Wait == 0 { // Nobody has asked for a bound, and a server that is starting or far away can take more than a second.
		transport, err := c.transport(g)
		if err != nil {
			return job, err
		}
		return transport.Job(g.ctx, c.ID, 0)
	}
	bounded, err := c.bounded(g, c.Wait)
	if err != nil {
		return job, err
	}
	for {
		job, err = bounded.Transport.Job(g.ctx, c.ID, wire.MaxWaitSeconds*time.Second)
		if err != nil || wire.Terminal(job.State) || bounded.Sleep(g.ctx, 100*time.Millisecond) != nil {
			return job, err
		}
	}
}

type readCmd struct {
	waiting
	Path string `arg:"" help:"/brain/JOIN_PROTOCOL.md, or a file below /brain/artifacts/."`
}

func (readCmd) Help() string { return example("bridge read /brain/artifacts/plan.md") }

func (c readCmd) Run(g *globals) error {
	bridge, err := c.checkedClient(g)
	if err != nil {
		return err
	}
	text, err := bridge.ReadText(g.ctx, c.Path)
	if err != nil {
		return err
	}
	if g.JSON {
		return show(g, struct {
			verdict
			Text string `json:"text"`
		}{judge(nil), text}, nil)
	}
	if term.IsTerminal(int(os.Stdout.Fd())) {
		lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\t", "    ").Replace(text), "\n")
		for i, line := range lines {
			lines[i] = plain(line)
		}
		text = strings.Join(lines, "\n")
	}
	_, err = fmt.Fprint(g.stdout, text)
	return err
}

type healthCmd struct{ address }

func (healthCmd) Help() string { return "It needs no token.\n\n" + example("bridge health --json") }

func (c healthCmd) Run(g *globals) error {
	url, _, err := c.find(g)
	if err != nil {
		return err
	}
	health, err := client.New(url, "").Health(g.ctx)
	if err != nil {
		return err
	}
	if health.ExecutorState != protocol.Healthy {
		err = client.ErrUnhealthy
	}
	return show(g, health, err)
}

type fabricCmd struct{ address }

func (fabricCmd) Help() string { return example("bridge fabric") }

func (c fabricCmd) Run(g *globals) error {
	transport, err := c.transport(g)
	if err != nil {
		return err
	}
	fabric, err := transport.Fabric(g.ctx)
	if err != nil {
		return err
	}
	return show(g, fabric, nil)
}
