package explore

import (
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/sim/explore/space"
)

// stepper is model.Model, or in a test one with a planted bug.
type stepper interface {
	Step(*protocol.State, protocol.Time, protocol.Op) protocol.Reply
}

// machine plays moves on the model, and has the invariants judge each operation.
type machine struct {
	model   stepper
	checker *properties.Checker

	node    *space.Node
	changed bool
	broken  []properties.Violation
	steps   int64

	scratch [2]space.Node // The state before an operation must outlast it.
	reply   protocol.Reply
}

func newMachine(model stepper) *machine {
	m := &machine{model: model, checker: properties.NewChecker(properties.All(properties.Strict))}
	m.checker.OnModel = true
	return m
}

// start puts the machine in a state, which it will not write to.
func (m *machine) start(n *space.Node) { m.node, m.changed, m.broken = n, false, m.broken[:0] }

func (m *machine) advance() (before *space.Node) {
	before, m.node = m.node, &m.scratch[0]
	if before == m.node {
		m.node = &m.scratch[1]
	}
	m.node.CopyFrom(&before.State)
	m.node.Now = before.Now
	return before
}

func (m *machine) Apply(op protocol.Op) *protocol.Reply {
	before := m.advance()
	m.reply = m.model.Step(&m.node.State, m.node.Now, op)
	m.broken = append(m.broken, m.checker.Check(properties.Step{
		Before: &before.State, After: &m.node.State, Now: m.node.Now, Op: op, Reply: &m.reply,
	})...)
	m.changed = m.changed || m.checker.StateChanged()
	m.steps++
	return &m.reply
}

func (m *machine) Wait(seconds protocol.Time) {
	m.advance()
	m.node.Now += seconds
	m.changed = true
}

func clone(n *space.Node) *space.Node {
	copied := &space.Node{Now: n.Now}
	copied.CopyFrom(&n.State)
	return copied
}
