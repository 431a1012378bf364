package jobhistory

// ID names an invariant.
type ID string

// The invariants of a queue with leases.
const (
	ExclusiveLease ID = "exclusive-lease"
	StaleHolder    ID = "stale-holder"
	DoneIsFinal    ID = "done-is-final"
	NothingLost    ID = "nothing-lost"
	Drains         ID = "drains"
)

// Invariant is a promise, with the premise under which it could have failed.
type Invariant struct {
	ID               ID
	Promise, Premise string
}

// Invariants lists them in the order of a report.
var Invariants = []Invariant{
	{ExclusiveLease, "Two workers never hold one job while both leases are active.", "A handler is called under an active lease."},
	{StaleHolder, "A worker that has lost a job cannot finish or release it under the new holder.",
		"A handler returns while another holds its job."},
	{DoneIsFinal, "A job that is done never runs or changes state again.", "Something is committed while a job is done."},
	{NothingLost, "An acknowledged job is done only after a handler has succeeded.", "An acknowledged job is done."},
	{Drains, "Once the faults stop, every acknowledged job ends.", "An acknowledged job has not ended when the faults stop."},
}
