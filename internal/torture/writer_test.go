//go:build linux

package torture

import (
	"encoding/gob"
	"errors"
	"os"
	"os/exec"
	"testing"

	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// This file is the plain-SQL writer. The test binary becomes it when run as "BINARY writer DB", so that it can be killed.

func init() {
	for _, op := range []protocol.Op{&protocol.Insert{}, &protocol.Edit{}, &protocol.DeleteJob{}, &protocol.ReadJob{}, &protocol.RaiseTransport{}} {
		gob.Register(op)
	}
}

// startWriter returns the process and the way to call it. As with a server, only a kill may end it.
func startWriter(t *testing.T, db string) (*process, link) {
	cmd := exec.Command(os.Args[0], "writer", db)
	cmd.Stderr = os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	must(t, errors.Join(inErr, outErr))
	p := launch(t, cmd)
	go p.wait(t)
	ops, replies := gob.NewEncoder(stdin), gob.NewDecoder(stdout)
	must(t, replies.Decode(new(protocol.Reply))) // Or a round could be over before the writer had started.
	return p, func(op protocol.Op) (reply protocol.Reply, err error) {
		if err = ops.Encode(&op); err == nil {
			err = replies.Decode(&reply)
		}
		if err != nil && !p.doomed.Load() {
			t.Errorf("%s failed on a living writer: %v", op.Verb(), err)
		}
		return reply, err
	}
}

// runWriter greets with an empty reply, and then performs the operations on its stdin until one fails.
func runWriter(db string) error {
	conn, err := connect(db)
	if err != nil {
		return err
	}
	do, ops, replies := direct(store.On(conn)), gob.NewDecoder(os.Stdin), gob.NewEncoder(os.Stdout)
	var reply protocol.Reply
	for {
		var op protocol.Op
		if err := errors.Join(replies.Encode(reply), ops.Decode(&op)); err != nil {
			return err
		}
		if reply, err = do(op); err != nil {
			return err
		}
	}
}
