package protocol

// Op is one operation: one transaction, and one reading of the clock (T3).
// Its dynamic type is a pointer to one of the structs in this file, or *Beat.
type Op interface {
	// Verb names the operation in scenarios, traces and reports.
	Verb() string
}

// Enqueue adds a READY job through the API. It is the body of POST /jobs.
type Enqueue struct {
	ID       string   `json:"id"`
	Priority Priority `json:"priority"`
	Op       string   `json:"op"`
	Payload  string   `json:"payload_json"`
}

// ReadJob reads one job and its receipt.
type ReadJob struct{ ID string }

// Poll asks for a lease (L1). It is the body of POST /poll.
type Poll struct {
	Worker   string `json:"worker_id"`
	Writer   Writer `json:"writer"`
	Instance string `json:"instance_id,omitempty"`
}

// Tick calls a program's own entry point, which leases a job, executes it and finishes it.
type Tick struct{ Poll }

// Own is an operation that a program has and the protocol does not name.
type Own struct{ Name string }

// Execute runs a leased job against the Brain (L5).
type Execute struct{ Fence }

// Finish reports the result of a leased job (L4).
type Finish struct {
	Fence
	State   JobState
	Result  Text    // JSON, stored as it is, when COMPLETE.
	Failure Failure // When FAILED.
}

// ReadHealth reads the Health.
type ReadHealth struct{}

// ReadFabric reads the Fabric.
type ReadFabric struct{}

// SetWriter hands authority to a writer (A1).
type SetWriter struct {
	Writer    Writer
	AcceptLag bool
}

// Qualify lets val_native run one more command (A1).
type Qualify struct {
	Command  Command
	Evidence string
}

// RaiseTransport raises the transport generation by one (L3).
type RaiseTransport struct{}

// VerifyReplica checks a copy of the store against the canonical chain (A4).
// The implementation is handed the copy; the model is told what it holds.
type VerifyReplica struct {
	Replica
	Damage Damage
}

// Damage is what is wrong with a replica. A sound one has none.
type Damage string

// The kinds of damage.
const (
	DamagedEvent Damage = "event"
	DamagedRow   Damage = "row"
	Foreign      Damage = "foreign"
	Forked       Damage = "forked" // Sound in itself, but with an event that the store does not have.
)

// Restore runs on a replica that has just become the store (A5).
type Restore struct {
	Above int64 // The transport generation of the store that it replaces, or zero if that is lost.
}

// Clause is how a plain-SQL write treats a row that is already there.
type Clause string

// The clauses. A plain INSERT has none.
const (
	OrReplace    Clause = "replace"
	OrIgnore     Clause = "ignore"
	Upsert       Clause = "upsert"
	ReplaceRowid Clause = "replace-rowid" // INSERT OR REPLACE with rowid 1.
	Update       Clause = "update"        // Heartbeats only.
	Delete       Clause = "delete"        // Heartbeats only.
	Rename       Clause = "rename"        // Heartbeats only: UPDATE of instance_id.
)

// Insert adds a job by plain SQL (Q1). Its times are text, as the client spelled them.
type Insert struct {
	Enqueue
	State     JobState
	Owner     Text
	ExpiresAt Text
	CreatedAt string // Also its updated_at.
	Clause    Clause
}

// Column names a column of brain_bridge_jobs that plain SQL tries to change.
type Column string

// The columns that an Edit sets to its value.
const (
	ColumnPriority  Column = "priority"
	ColumnState     Column = "state"
	ColumnOwner     Column = "lease_owner"
	ColumnExpiresAt Column = "lease_expires_at"
	ColumnResult    Column = "result_json"
)

// The columns that Q4 fixes. An Edit of one takes no value, and tries some other well-formed one.
const (
	ColumnID        Column = "id"
	ColumnRowid     Column = "rowid"
	ColumnOp        Column = "op"
	ColumnPayload   Column = "payload_json"
	ColumnCreatedAt Column = "created_at"
)

// Edit updates one column of a job by plain SQL. An empty Value is NULL.
type Edit struct {
	ID     string
	Column Column
	Value  Text
}

// DeleteJob deletes a job by plain SQL.
type DeleteJob struct{ ID string }

// WriteBeat writes a heartbeat by plain SQL (H1). An Upsert or Update sets
// every column but started_at.
type WriteBeat struct {
	Beat
	ExpiresAt string
	Clause    Clause
}

func (*Enqueue) Verb() string        { return "enqueue" }
func (*ReadJob) Verb() string        { return "read" }
func (*Poll) Verb() string           { return "poll" }
func (*Tick) Verb() string           { return "tick" }
func (*Own) Verb() string            { return "own" }
func (*Execute) Verb() string        { return "execute" }
func (*Finish) Verb() string         { return "result" }
func (*Beat) Verb() string           { return "beat" }
func (*ReadHealth) Verb() string     { return "health" }
func (*ReadFabric) Verb() string     { return "fabric" }
func (*SetWriter) Verb() string      { return "set-writer" }
func (*Qualify) Verb() string        { return "qualify" }
func (*RaiseTransport) Verb() string { return "raise-transport" }
func (*VerifyReplica) Verb() string  { return "replicate" }
func (*Restore) Verb() string        { return "restore" }
func (*Insert) Verb() string         { return "insert" }
func (*Edit) Verb() string           { return "update" }
func (*DeleteJob) Verb() string      { return "delete" }
func (*WriteBeat) Verb() string      { return "sql-beat" }

// Reply is the answer to any Op. Only the parts that belong to that Op are set.
type Reply struct {
	Polled           // Its Outcome serves every operation.
	Receipt *Receipt `json:"receipt,omitempty"` // Execute, and ReadJob if there is one.
	Job     *Job     `json:"job,omitempty"`     // ReadJob: only Row and Code.
	Cut     bool     `json:"cut,omitempty"`     // ReadJob: whether a column is left out.
	Health  *Health  `json:"health,omitempty"`
	Fabric  *Fabric  `json:"fabric,omitempty"`
}
