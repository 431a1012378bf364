package protocol

// The limits that keep every reply small enough to deliver. docs/protocol.md explains them under "Limits".
const (
	MaxNameBytes     = 1 << 10   // An agent, task, fact, workstream, worker, instance or code.
	MaxJobIDBytes    = 16 << 10  // Percent-encoded, it still fits in the header of an HTTP request.
	MaxResultBytes   = 8 << 20   // A result_json. The largest receipt is smaller.
	MaxMessageBytes  = 64 << 10  // The message that a worker reports with a code.
	MaxErrorBytes    = 512 << 10 // An error_json. The longest code and message, escaped, are shorter.
	ReceiptListLimit = 256       // The entries of freed, blocked, raised or invalidated.
)
