package impl

import (
	"cmp"

	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// A Journal is told of each write as soon as it has run, inside its transaction. So it hears them in the order of the store,
// however they are grouped, and also hears those that are then rolled back. The reply holds only a poll's answer or a receipt.
type Journal func(op protocol.Op, reply protocol.Reply, err error)

// journaled returns the bridge for one operation. That keeps its answer in polled or receipt, if it has one.
func (b *Bridge) journaled(op protocol.Op, polled *protocol.Polled, receipt *protocol.Receipt) *Bridge {
	if b.Journal == nil {
		return b
	}
	return b.On(followed{b.db, func(err error) {
		var reply protocol.Reply
		if polled != nil {
			reply.Polled = *polled
		}
		if receipt != nil {
			reply.Receipt = new(*receipt)
		}
		b.Journal(op, reply, err)
	}})
}

// followed is a DB that calls after at the end of each write.
type followed struct {
	store.DB
	after func(error)
}

func (f followed) Write(do func(*store.Tx) error) error {
	return f.DB.Write(func(tx *store.Tx) error {
		err := do(tx)
		f.after(cmp.Or(tx.Err(), err))
		return err
	})
}
