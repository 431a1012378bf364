package space

import "bridgecheck/model/protocol"

const (
	replica = "r1"
	mutator = protocol.CmdReconcileCausalBlocks // The one that an operator may qualify.
)

// encodeAuthority drops the epoch and the transport generation: a lease is only
// ever compared with the current ones. Of the replica it keeps whether it lags.
func (s *Space) encodeAuthority(b *bits, n *Node) {
	b.putFlag(n.Writer == protocol.HostBridge)
	if !s.Authority {
		return
	}
	b.putFlag(n.Qualified.Has(mutator))
	b.putFlag(len(n.Replicas) > 0)
	if len(n.Replicas) > 0 {
		b.putFlag(n.Replicas[0].Generation < int64(len(n.Events)))
	}
	for _, poll := range s.polls {
		worker := protocol.Find(n.Workers, poll.Worker)
		b.putFlag(worker != nil)
		if worker != nil {
			s.putDeadline(b, n, worker.PolledAt+protocol.HealthyPollSeconds, protocol.HealthyPollSeconds)
		}
	}
}

func (s *Space) decodeAuthority(b *bits, n *Node) {
	if b.flag() {
		n.Writer = protocol.HostBridge
	}
	if !s.Authority {
		return
	}
	if b.flag() {
		n.Qualified = n.Qualified.With(mutator)
	}
	if b.flag() {
		n.Replicas = append(n.Replicas, protocol.Replica{Name: replica, Generation: int64(len(n.Events) - b.take(1))})
	}
	for _, poll := range s.polls {
		if b.flag() {
			polledAt := s.deadline(b, n, protocol.HealthyPollSeconds) - protocol.HealthyPollSeconds
			n.Workers = append(n.Workers, protocol.Worker{ID: poll.Worker, Writer: poll.Writer, Instance: poll.Instance, PolledAt: polledAt})
		}
	}
}

func (s *Space) authorityMoves(m *Moves, n *Node) {
	if !s.Authority {
		return
	}
	other := protocol.HostBridge
	if n.Writer == other {
		other = protocol.ValNative
	}
	m.add(Meddling, &protocol.SetWriter{Writer: other})
	m.add(Meddling, &protocol.SetWriter{Writer: other, AcceptLag: true})
	m.add(Meddling, &protocol.RaiseTransport{})
	m.add(Meddling, &protocol.ReadHealth{})
	if len(n.Replicas) == 0 || n.Replicas[0].Generation < int64(len(n.Events)) {
		m.add(Meddling, &protocol.VerifyReplica{Replica: protocol.Replica{Name: replica, Generation: int64(len(n.Events))}})
	}
	for _, kind := range s.Kinds {
		if kind == Reconcile && !n.Qualified.Has(mutator) {
			m.add(Meddling, &protocol.Qualify{Command: mutator, Evidence: "verified"})
		}
	}
}
