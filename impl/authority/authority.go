// Package authority keeps who may write, which workers are alive and which
// replicas are verified (section A).
package authority

import (
	"bridgecheck/impl/dispatch"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// Control reads the epoch, the writer, the qualified commands and the counters.
func Control(tx *store.Tx) protocol.Control {
	row := tx.Row(`SELECT epoch, writer, transport_generation, attempts FROM brain_control_plane_authority_v1, bridge_counters`)
	return protocol.Control{
		Authority: protocol.Authority{Epoch: row.Int(0), Writer: protocol.Writer(row.Text(1))},
		Transport: row.Int(2), Attempts: row.Int(3), Qualified: Qualified(tx),
	}
}

// Qualified reads the commands that val_native may run (D5).
func Qualified(tx *store.Tx) (qualified protocol.Commands) {
	for row := range tx.Rows(`SELECT command FROM bridge_qualified`) {
		qualified = qualified.With(dispatch.CommandNamed(row.Text(0)))
	}
	return qualified
}

// Qualify adds a command to those, and keeps the first evidence given for it (A1).
func Qualify(tx *store.Tx, qualify protocol.Qualify) {
	tx.Exec(`INSERT INTO bridge_qualified (command, evidence) VALUES (?, ?) ON CONFLICT DO NOTHING`, qualify.Command.String(), qualify.Evidence)
}

// SetWriter hands authority to a writer, under a new epoch (A1).
func SetWriter(tx *store.Tx, writer protocol.Writer) {
	tx.Exec(`UPDATE brain_control_plane_authority_v1 SET writer = ?, epoch = epoch + 1`, string(writer))
}

// RaiseTransport raises the transport generation by one, or to floor if that is more (L3, A5).
func RaiseTransport(tx *store.Tx, floor int64) {
	tx.Exec(`UPDATE bridge_counters SET transport_generation = max(transport_generation + 1, ?)`, floor)
}
