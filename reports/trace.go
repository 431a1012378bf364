package reports

// Trace is a run, step by step.
type Trace struct {
	Title  string  `json:"title"`
	Frames []Frame `json:"frames"`
}

// extent is like "15 steps".
func (t *Trace) extent() string {
	steps := 0
	for i := range t.Frames {
		steps = max(steps, t.Frames[i].Step)
	}
	return counted(steps, "step")
}

// Frame is one step of a trace. It holds only the cells that the step changed,
// so that a trace grows with the length of its run, and not with its square.
type Frame struct {
	Step   int      `json:"step"` // Counts from 1. Zero for what the harness adds, such as the drain.
	At     Instant  `json:"at"`
	Actor  string   `json:"actor"` // "clock" for a change of time or zone.
	Action string   `json:"action"`
	Reply  string   `json:"reply,omitempty"`
	Detail []string `json:"detail,omitempty"` // The calls or SQL statements inside the step.
	Fault  string   `json:"fault,omitempty"`
	Paused bool     `json:"paused,omitempty"`
	Broken string   `json:"broken,omitempty"` // Set on the breaking step: what went wrong.
	Model  string   `json:"model,omitempty"`  // The model's reply, where it differs.

	Tables      []Table      `json:"tables,omitempty"` // Those that no earlier frame has described.
	Changes     []Change     `json:"changes,omitempty"`
	Differences []Difference `json:"differences,omitempty"`
}

// Table describes rows that a timeline shows.
type Table struct {
	Name    string   `json:"name"`           // What one row is, such as "job".
	Columns []Column `json:"columns"`        // The first gives a row its name.
	Rows    []Change `json:"rows,omitempty"` // Those that it has before any step.
}

// Column is a column of a Table.
type Column struct {
	Name  string `json:"name"`
	Time  bool   `json:"time,omitempty"`  // Whether its cells are Instants, as String spells them.
	Extra bool   `json:"extra,omitempty"` // Whether it is shown only where a step changes it.
}

// Change adds, updates or removes one row.
type Change struct {
	Table   string            `json:"table"`
	Key     string            `json:"key"`           // Tells the row from the others of its table. It is never shown.
	Set     map[string]string `json:"set,omitempty"` // The cells that changed, by column. An empty one is NULL.
	Removed bool              `json:"removed,omitempty"`
	Status
}

// Status is what a timeline needs to know of a row, beside its cells. Each Change gives all of it.
type Status struct {
	State  string  `json:"state,omitempty"` // It is written after the bar of a lease that has ended.
	Ended  bool    `json:"ended,omitempty"` // Such a row is the first to be left out of a long table.
	Leases []Lease `json:"leases,omitempty"`
}

// Lease is a hold on a row. It is drawn as a bar in its owner's lane.
type Lease struct {
	Owner string  `json:"owner"`
	Until Instant `json:"until,omitempty"`
}

// Difference is a cell in which the subject departs from the model.
type Difference struct {
	Table  string `json:"table"`
	Key    string `json:"key"`
	Name   string `json:"name"` // Of the row, which only one of the two may have.
	Column string `json:"column"`
	Got    string `json:"got"`
	Want   string `json:"want"`
}
