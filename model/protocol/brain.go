package protocol

// ForbiddenCapability is the one capability that no agent may register.
const ForbiddenCapability = "human_authority_approval"

// ListLimit bounds each list in a status or a fabric state. Counts stay exact.
const ListLimit = 25

// WaitingLimit bounds each of the four parts of the list of waiting tasks (B6).
const WaitingLimit = 3

// Agent is a registered Brain identity.
type Agent struct {
	ID           string `json:"id"`
	Workstream   string `json:"workstream"`
	Role         string `json:"role"`
	Type         string `json:"type"`
	Capabilities Set    `json:"capabilities"`
	SeenAt       Time   `json:"seen_at"` // The greatest time of an event that names it (H4).
}

// TaskState is the state of a task.
type TaskState string

// The states of a task.
const (
	TaskFree    TaskState = "FREE"
	TaskLeased  TaskState = "LEASED"
	TaskBlocked TaskState = "BLOCKED"
	TaskDone    TaskState = "DONE"
)

// Task is a unit of work in the Brain.
type Task struct {
	ID         string `json:"id"`
	Workstream string `json:"workstream"`
	Success    string `json:"success"`
	Value      int64  `json:"value"`
	Requires   Set    `json:"requires"`
	Writes     Set    `json:"writes"`
	DependsOn  Set    `json:"depends_on"`
	Guards     Set    `json:"guards"`

	// A repeated ensure-task is compared with these, not with later edits (B1).
	FirstDependsOn Set `json:"first_depends_on"`
	FirstGuards    Set `json:"first_guards"`

	State           TaskState `json:"state"`
	Holder          string    `json:"holder"`           // Empty unless LEASED.
	ExpiresAt       Time      `json:"lease_expires_at"` // Zero unless LEASED.
	LeaseGeneration int64     `json:"lease_generation"` // Zero until the first claim.

	Context    string `json:"context"`
	Checkpoint string `json:"checkpoint"`
	Result     string `json:"result"`
	Evidence   Set    `json:"evidence"`
}

// Fact is an entry of the claim graph.
type Fact struct {
	ID        string `json:"id"`
	Agent     string `json:"agent"`
	Statement string `json:"statement"`
	DependsOn Set    `json:"depends_on"`
	Valid     bool   `json:"valid"`
}

// Workstream exists from its first task on. Before that its generation is zero.
type Workstream struct {
	ID         string `json:"id"`
	Generation int64  `json:"generation"`
}

// Event is one link of the chain. B2 defines its hash.
type Event struct {
	Generation int64   `json:"generation"` // Counts from 1.
	At         Time    `json:"at"`
	JobID      string  `json:"job_id"`
	Command    Command `json:"command"`
	Agent      string  `json:"agent"` // The ID of register-agent, or --agent, or empty.
	Body       string  `json:"-"`     // The implementation's own record. The model leaves it and Hash empty.
	Hash       string  `json:"-"`
}

// Receipt is the Brain's answer to one job (L5).
type Receipt struct {
	JobID   string `json:"job_id"`
	Code    Code   `json:"code,omitempty"` // Empty on success.
	Message string `json:"message,omitempty"`
	Result  Result `json:"result"`
}

// Result is what a command returns, as things stand after it. Empty lists are nil.
type Result struct {
	Summary
	Raised  []Workstream `json:"raised,omitempty"`  // By recover-stale and reconcile-causal-blocks, by ID.
	Waiting []Wait       `json:"waiting,omitempty"` // By a claim that found no task.
	Status  *Status      `json:"status,omitempty"`
}

// Wait says why an agent cannot have a task (B6).
type Wait struct {
	Task   string `json:"task"`
	For    Reason `json:"for"`
	Name   string `json:"name,omitempty"`   // The dependency, capability, guard or resource.
	Holder string `json:"holder,omitempty"` // The agent that holds the task, or the resource.
}

// Reason is the kind of thing that a task waits for.
type Reason string

// The reasons. A task has the first that fits.
const (
	ForReconciliation Reason = "reconciliation" // It is BLOCKED.
	ForRecovery       Reason = "recovery"       // It is LEASED, and the lease has expired.
	ForHolder         Reason = "holder"         // It is LEASED.
	ForDependency     Reason = "dependency"
	ForCapability     Reason = "capability"
	ForGuard          Reason = "guard"
	ForResource       Reason = "resource"
)

// Summary is the part of a Result that == can compare.
type Summary struct {
	Generation int64 `json:"generation"`        // Always set, on a refusal too.
	Changed    bool  `json:"changed,omitempty"` // Whether it appended an event.

	// Set with Task; also, to the agent's, by register-agent and by a claim that found no task.
	Workstream           string `json:"workstream,omitempty"`
	WorkstreamGeneration int64  `json:"workstream_generation"`

	// The task that a successful command concerns: for delegate-task, the child.
	// Two refusals set these too: STALE_WORKSTREAM_WRITE and AGENT_HOLDS_TASK.
	Task            string `json:"task,omitempty"`
	LeaseGeneration int64  `json:"lease_generation,omitempty"`
	LeaseExpiresAt  Time   `json:"lease_expires_at,omitempty"`

	// The task's texts. renew-lease, checkpoint and commit leave them out, since the holder has them.
	Success    string `json:"success,omitempty"`
	Context    string `json:"context,omitempty"`
	Checkpoint string `json:"checkpoint,omitempty"`

	// How many LEASED tasks of any workstream have an expired lease. Set by a successful commit, and by a claim that found no task.
	ExpiredLeases int64 `json:"expired_leases,omitempty"`

	Freed       Set `json:"freed,omitempty"`       // By recover-stale and reconcile-causal-blocks.
	Blocked     Set `json:"blocked,omitempty"`     // By reconcile-causal-blocks.
	Invalidated Set `json:"invalidated,omitempty"` // The facts that invalidate-claim changed.

	Cut bool `json:"cut,omitempty"` // Whether one of those three, Raised or Waiting leaves something out.
}

// Status is the result of the status command.
type Status struct {
	Agents      int64         `json:"agents"`
	Facts       int64         `json:"facts"` // Valid or not.
	Free        int64         `json:"free"`
	Leased      int64         `json:"leased"`
	Expired     int64         `json:"expired_leases"` // How many of the LEASED tasks have an expired lease.
	Blocked     int64         `json:"blocked"`
	Done        int64         `json:"done"`
	Workstreams []Workstream  `json:"workstreams,omitempty"` // The first ListLimit, by ID.
	Tasks       []TaskSummary `json:"tasks,omitempty"`       // The first ListLimit created that are not DONE.
	Cut         bool          `json:"cut"`                   // Whether either list leaves something out.
}

// TaskSummary is a task as status lists it.
type TaskSummary struct {
	ID              string    `json:"id"`
	Workstream      string    `json:"workstream"`
	State           TaskState `json:"state"`
	Holder          string    `json:"holder,omitempty"`
	LeaseGeneration int64     `json:"lease_generation"`
	Expired         bool      `json:"lease_expired,omitempty"`
}
