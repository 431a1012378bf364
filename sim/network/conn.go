package network

import (
	"bytes"
	"io"
	"net"
	"os"
	"slices"
	"time"

	"bridgecheck/scenarios"
	"bridgecheck/sim/goroutines"
)

// conn is one end of a connection, for one reader at a time. Its buffer has no bound, so a write never waits for the reader.
type conn struct {
	network *Network
	process *goroutines.Process
	peer    *conn
	dialled bool

	inbox                       []packet
	wake                        chan struct{}
	readDeadline, writeDeadline time.Time
	silent                      bool  // Whether all that it sends is lost.
	broken                      error // Why it can be neither read nor written any more.
}

// packet with no data is the end of the stream.
type packet struct {
	due  time.Time
	data []byte
}

func (n *Network) newEnd(p *goroutines.Process) *conn {
	c := &conn{network: n, process: p, wake: make(chan struct{}, 1)}
	p.AtCrash(c.hangUp)
	return c
}

func passed(deadline time.Time) bool { return !deadline.IsZero() && !time.Now().Before(deadline) }

func (c *conn) Read(into []byte) (int, error) {
	for {
		switch {
		case c.broken != nil:
			return 0, c.broken
		case passed(c.readDeadline):
			return 0, os.ErrDeadlineExceeded
		case len(c.inbox) == 0 || !passed(c.inbox[0].due):
			c.await()
		case c.inbox[0].data == nil:
			return 0, io.EOF
		default:
			n := copy(into, c.inbox[0].data)
			if c.inbox[0].data = c.inbox[0].data[n:]; len(c.inbox[0].data) == 0 {
				c.inbox = c.inbox[1:]
			}
			return n, nil
		}
	}
}

func (c *conn) await() {
	until := c.readDeadline
	if len(c.inbox) > 0 && (until.IsZero() || c.inbox[0].due.Before(until)) {
		until = c.inbox[0].due
	}
	var due <-chan time.Time
	if !until.IsZero() {
		due = time.After(time.Until(until))
	}
	select {
	case <-c.wake:
	case <-due:
	}
}

// A late request is followed by the end of its stream, but not so soon that the server could not store a job.
const lateBy, lateEndBy = 3 * time.Second, 4 * time.Second

func (c *conn) Write(data []byte) (int, error) {
	switch err := travel(c.process); {
	case err != nil:
		return 0, err
	case c.broken != nil:
		return 0, c.broken
	case passed(c.writeDeadline):
		return 0, os.ErrDeadlineExceeded
	case len(data) == 0:
	case c.strikes(scenarios.LoseRequest), c.peer.strikes(scenarios.LoseReply):
		c.cut()
	case c.strikes(scenarios.LateRequest):
		c.send(bytes.Clone(data), lateBy)
		c.send(nil, lateEndBy)
		c.fail(errReset)
	default:
		c.send(bytes.Clone(data), 0)
	}
	return len(data), nil
}

func (c *conn) strikes(kind scenarios.FaultKind) bool {
	struck := c.dialled && c.process.Strikes(kind)
	if struck {
		c.network.Struck(c.process, kind)
	}
	return struck
}

func (c *conn) send(data []byte, after time.Duration) {
	if c.silent {
		return
	}
	n, now := c.network, time.Now()
	due := slices.MaxFunc([]time.Time{now.Add(after), n.heldUntil[c.process.Name], n.heldUntil[c.peer.process.Name]}, time.Time.Compare)
	if due.After(now) && due.After(n.lastDue) {
		n.lastDue = due
	}
	c.peer.inbox = append(c.peer.inbox, packet{due, data})
	signal(c.peer.wake)
}

func (c *conn) fail(err error) {
	c.broken, c.silent = err, false
	signal(c.wake)
}

func (c *conn) cut() {
	for _, end := range []*conn{c, c.peer} {
		if end.broken == nil {
			end.fail(errReset)
		}
	}
}

func (c *conn) Close() error {
	c.hangUp()
	return nil
}

func (c *conn) hangUp() {
	if c.broken == nil {
		c.send(nil, 0)
	}
	c.fail(net.ErrClosed)
	c.network.dialled = slices.DeleteFunc(c.network.dialled, func(other *conn) bool { return other == c })
}

func (c *conn) LocalAddr() net.Addr  { return address(c.process.Name) }
func (c *conn) RemoteAddr() net.Addr { return address(c.peer.process.Name) }

func (c *conn) SetDeadline(t time.Time) error {
	c.writeDeadline = t
	return c.SetReadDeadline(t)
}

func (c *conn) SetReadDeadline(t time.Time) error {
	c.readDeadline = t
	signal(c.wake)
	return nil
}

func (c *conn) SetWriteDeadline(t time.Time) error {
	c.writeDeadline = t
	return nil
}
