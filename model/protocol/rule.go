package protocol

// RuleID names a rule of docs/protocol.md, such as "L2".
type RuleID string

// Origin says how much of a rule the original system gives.
type Origin string

// The origins of a rule.
const (
	Given  Origin = "given"
	Mixed  Origin = "given, with our choices"
	Chosen Origin = "our choice"
)

// Rule is the heading of a rule.
type Rule struct {
	ID     RuleID `json:"id"`
	Title  string `json:"title"`
	Origin Origin `json:"origin"`
}

// Rules lists every rule, in the order of the protocol page.
var Rules = []Rule{
	{"T1", "Time is whole UTC seconds", Mixed},
	{"T2", "At its expiry a lease has expired", Chosen},
	{"T3", "One transaction, one reading of the clock", Chosen},
	{"Q1", "The public columns are the truth", Mixed},
	{"Q2", "An ID is used once", Mixed},
	{"Q3", "States only move forward", Mixed},
	{"Q4", "The payload never changes", Mixed},
	{"D1", "Transport ops", Mixed},
	{"D2", "The closed payload schema", Mixed},
	{"D3", "Known commands only", Mixed},
	{"D4", "Arguments checked at dispatch", Mixed},
	{"D5", "Qualified commands", Given},
	{"D6", "read_text", Mixed},
	{"S1", "The priority cap", Given},
	{"S2", "Rank", Mixed},
	{"S3", "The commit barrier", Mixed},
	{"S4", "Register before claim", Mixed},
	{"S5", "The best job that is not held", Given},
	{"L1", "The poll", Mixed},
	{"L2", "Single flight", Given},
	{"L3", "Fences", Mixed},
	{"L4", "Results", Mixed},
	{"L5", "Execution and receipts", Mixed},
	{"L6", "The executor reports the receipt", Chosen},
	{"B1", "Flags, refusals and repeats", Mixed},
	{"B2", "Events and generations", Chosen},
	{"B3", "The generation guard", Mixed},
	{"B4", "Which task a claim gets", Chosen},
	{"B5", "Task leases", Mixed},
	{"B6", "What tasks wait for", Chosen},
	{"A1", "Authority", Mixed},
	{"A2", "The health report", Mixed},
	{"A3", "A dead executor is never healthy", Mixed},
	{"A4", "Durability", Mixed},
	{"A5", "Restoring a replica", Chosen},
	{"H1", "Heartbeat rows", Mixed},
	{"H2", "An ended instance stays ended", Mixed},
	{"H3", "Heartbeats carry no authority", Given},
	{"H4", "The fabric state", Mixed},
	{"C1", "Joining", Given},
	{"C2", "One command after another", Given},
	{"C3", "Checked before the insert", Given},
	{"C4", "Retries", Mixed},
	{"C5", "Finishing", Mixed},
}
