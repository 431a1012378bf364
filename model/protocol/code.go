package protocol

// Code says why a job failed or the Brain refused a command.
type Code string

// Codes of the transport.
const (
	CodeValNativeOp      Code = "VAL_NATIVE_UNSUPPORTED_TRANSPORT_OP"
	CodeUnsupportedOp    Code = "UNSUPPORTED_TRANSPORT_OP"
	CodeInvalidPayload   Code = "INVALID_PAYLOAD"
	CodeUnknownCommand   Code = "UNKNOWN_COMMAND"
	CodeInvalidArguments Code = "INVALID_ARGUMENTS"
	CodeNotQualified     Code = "VAL_NATIVE_MUTATOR_NOT_YET_ATOMICALLY_QUALIFIED"
	CodeInvalidJobID     Code = "INVALID_JOB_ID"
	CodeReadFailed       Code = "READ_TEXT_FAILED"
	CodeLeaseExpired     Code = "TRANSPORT_LEASE_EXPIRED_OUTCOME_UNKNOWN"
	CodeLeaseVoided      Code = "TRANSPORT_LEASE_VOIDED_OUTCOME_UNKNOWN"
	CodeRestored         Code = "TRANSPORT_RESTORED_OUTCOME_UNKNOWN"
	CodeResultTooLarge   Code = "TRANSPORT_RESULT_TOO_LARGE_OUTCOME_UNKNOWN"
	CodeTimeout          Code = "BRAIN_COMMAND_TIMEOUT"
)

// Codes of the Brain.
const (
	CodeInvalidFlags        Code = "INVALID_FLAGS"
	CodeForbiddenCapability Code = "FORBIDDEN_CAPABILITY"
	CodeUnknownAgent        Code = "UNKNOWN_AGENT"
	CodeUnknownTask         Code = "UNKNOWN_TASK"
	CodeUnknownFact         Code = "UNKNOWN_FACT"
	CodeIDConflict          Code = "ID_CONFLICT"
	CodeAgentHoldsTask      Code = "AGENT_HOLDS_TASK"
	CodeTaskLeaseLost       Code = "TASK_LEASE_LOST"
	CodeTaskLeaseExpired    Code = "TASK_LEASE_EXPIRED"
	CodeStaleWrite          Code = "STALE_WORKSTREAM_WRITE"
	CodeGuardInvalid        Code = "GUARD_INVALID"
	CodePremiseInvalid      Code = "PREMISE_INVALID"
	CodeTaskDone            Code = "TASK_DONE"
	CodeDependencyCycle     Code = "DEPENDENCY_CYCLE"
	CodeChainBroken         Code = "CHAIN_BROKEN"
	CodeClaimGraphBroken    Code = "CLAIM_GRAPH_BROKEN"
)

// CodeOfItsOwn marks a refusal by another program's Brain, whose codes the harness does not know.
const CodeOfItsOwn Code = "REFUSED"

// Codes lists every code, so that a report can show the unreached ones.
var Codes = []Code{
	CodeValNativeOp, CodeUnsupportedOp, CodeInvalidPayload, CodeUnknownCommand, CodeInvalidArguments,
	CodeNotQualified, CodeInvalidJobID, CodeReadFailed, CodeLeaseExpired, CodeLeaseVoided, CodeRestored,
	CodeResultTooLarge, CodeTimeout,
	CodeInvalidFlags, CodeForbiddenCapability, CodeUnknownAgent, CodeUnknownTask, CodeUnknownFact,
	CodeIDConflict, CodeAgentHoldsTask, CodeTaskLeaseLost, CodeTaskLeaseExpired, CodeStaleWrite,
	CodeGuardInvalid, CodePremiseInvalid, CodeTaskDone, CodeDependencyCycle, CodeChainBroken,
	CodeClaimGraphBroken,
}

// Failure is the content of error_json.
type Failure struct {
	Code    Code   `json:"code"`
	Message string `json:"message"`
}

// Outcome is how an operation ended, in one word.
type Outcome string

// Outcomes of any operation but a poll.
const (
	OK      Outcome = "ok"
	Refused Outcome = "refused" // The state forbids it: a used ID, a fence, an ended instance. HTTP 409.
	Invalid Outcome = "invalid" // No state would allow it. HTTP 400.
	Missing Outcome = "missing" // There is no such row. HTTP 404.
)

// Outcomes of a poll, in the order of L1.
const (
	NotWriter Outcome = "not_writer"
	Conflict  Outcome = "conflict"
	Busy      Outcome = "busy"
	Empty     Outcome = "empty"
	Rejected  Outcome = "rejected"
	Granted   Outcome = "leased"
)

// Refusal is the error of an operation that was understood and changed
// nothing. After any other error the outcome is unknown.
type Refusal struct {
	Outcome Outcome // Refused, Invalid or Missing.
	Reason  string
}

func (r *Refusal) Error() string { return r.Reason }
