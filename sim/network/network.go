// Package network connects simulated processes in memory, as TCP would, and delays, drops and cuts their connections.
package network

import (
	"errors"
	"net"
	"slices"
	"time"

	"bridgecheck/scenarios"
	"bridgecheck/sim/goroutines"
)

// Faults strike the process that has dialled, at its Nth write or at the Nth write to it. Each resets the
// connection for that process. What was written is lost, except that a late request arrives some seconds afterwards.
var Faults = []scenarios.FaultKind{scenarios.LoseRequest, scenarios.LoseReply, scenarios.LateRequest}

var (
	errRefused = errors.New("connection refused")
	errReset   = errors.New("connection reset by peer")
)

// Network is good for one run. A process listens at its own name.
type Network struct {
	// Struck is told of each of the Faults as it strikes.
	Struck func(*goroutines.Process, scenarios.FaultKind)

	listeners []*listener
	dialled   []*conn              // The ends that are still open.
	heldUntil map[string]time.Time // By process name.
	lastDue   time.Time            // When the last packet that has been held up arrives.
}

// Listen opens the address of a process. It calls closed when the process closes that itself.
func (n *Network) Listen(p *goroutines.Process, closed func()) net.Listener {
	l := &listener{process: p, closed: closed, wake: make(chan struct{}, 1)}
	n.listeners = append(n.listeners, l)
	p.AtCrash(l.shut)
	return l
}

// Dial connects a process to the one with the name.
func (n *Network) Dial(p *goroutines.Process, name string) (net.Conn, error) {
	if err := travel(p); err != nil {
		return nil, err
	}
	at := slices.IndexFunc(n.listeners, func(l *listener) bool { return l.process.Name == name && !l.isShut })
	if at < 0 {
		return nil, errRefused
	}
	l := n.listeners[at]
	near, far := n.newEnd(p), n.newEnd(l.process)
	near.peer, far.peer, near.dialled = far, near, true
	n.dialled, l.backlog = append(n.dialled, near), append(l.backlog, far)
	signal(l.wake)
	return near, nil
}

// latency is the least time that a packet takes.
const latency = 100 * time.Microsecond

func travel(p *goroutines.Process) error {
	p.Spend(latency)
	return p.Gate()
}

// Delay holds up all that is sent to or by a process in the coming time, until that is over.
func (n *Network) Delay(name string, d time.Duration) {
	if n.heldUntil == nil {
		n.heldUntil = map[string]time.Time{}
	}
	n.heldUntil[name] = time.Now().Add(d)
}

// Drop makes the open connections of a process lose every packet from now on, with no sign to either end. It returns their number.
func (n *Network) Drop(name string) int {
	return n.each(name, func(c *conn) { c.silent, c.peer.silent = true, true })
}

// Cut resets the open connections of a process, and returns their number.
func (n *Network) Cut(name string) int { return n.each(name, (*conn).cut) }

func (n *Network) each(name string, do func(*conn)) (count int) {
	for _, c := range n.dialled {
		if c.process.Name == name || c.peer.process.Name == name {
			do(c)
			count++
		}
	}
	return count
}

// Heal holds up nothing more, and resets the connections that drop their packets.
func (n *Network) Heal() {
	clear(n.heldUntil)
	for _, c := range n.dialled {
		if c.silent {
			c.cut()
		}
	}
}

// Troubled reports whether a packet is being held up, or a connection that drops them is open.
func (n *Network) Troubled() bool {
	return !time.Now().After(n.lastDue) || slices.ContainsFunc(n.dialled, func(c *conn) bool { return c.silent })
}

type listener struct {
	process *goroutines.Process
	closed  func()
	backlog []*conn
	wake    chan struct{}
	isShut  bool
}

func (l *listener) Addr() net.Addr { return address(l.process.Name) }

func (l *listener) Accept() (net.Conn, error) {
	for len(l.backlog) == 0 && !l.isShut {
		<-l.wake
	}
	if l.isShut {
		return nil, net.ErrClosed
	}
	c := l.backlog[0]
	l.backlog = l.backlog[1:]
	return c, nil
}

func (l *listener) Close() error {
	if !l.isShut {
		l.closed()
		l.shut()
	}
	return nil
}

func (l *listener) shut() {
	for _, c := range l.backlog {
		c.hangUp()
	}
	l.backlog, l.isShut = nil, true
	signal(l.wake)
}

type address string

func (address) Network() string  { return "simulated" }
func (a address) String() string { return string(a) }

func signal(wake chan<- struct{}) {
	select {
	case wake <- struct{}{}:
	default:
	}
}
