// Package commandline holds what the bridge program promises as a real process: its exit codes, output, routes and files.
//
// Each invariant judges one type of Observation, which sets what the program did beside what the rows and the documents say.
package commandline

import (
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
)

// The IDs of the invariants.
const (
	TrueOutcome    = "outcome-is-true"
	InputArrives   = "input-arrives"
	RefusalIsInert = "refusal-is-inert"
	OwnFilesOnly   = "own-files-only"
	SecretsPrivate = "secrets-stay-private"
	OperatorEffect = "operator-effects"
	TamperingFound = "tampering-is-found"
	RouteTokens    = "routes-need-tokens"
	TrueStatus     = "status-is-true"
	RowsSurvive    = "rows-survive"
	TrueReports    = "reports-match-rows"
)

// Observation is something that a run has seen.
type Observation interface {
	// Judge names the invariant that covers it, and returns an error if that is broken.
	Judge() (invariant string, broken error)
}

// Invariants lists them all.
var Invariants = []properties.Invariant{
	{ID: TrueOutcome, Rules: []protocol.RuleID{"C2"},
		Promise: "A command's exit code, JSON and text say what really happened, and its text cannot drive a terminal.",
		Premise: "A command ends."},
	{ID: InputArrives, Rules: []protocol.RuleID{"Q4"},
		Promise: "Every flag, variable and byte of input arrives unchanged.",
		Premise: "A command or a request stores or returns what it was given."},
	{ID: RefusalIsInert, Rules: []protocol.RuleID{"C3"},
		Promise: "A command or a request that is turned down, or only reads, changes no row.",
		Premise: "One is turned down, or only reads."},
	{ID: OwnFilesOnly, Rules: []protocol.RuleID{"A4"},
		Promise: "No command changes, removes or leaves a file that is not its own.",
		Premise: "A command ends, or a server starts."},
	{ID: SecretsPrivate, Rules: []protocol.RuleID{"A1"},
		Promise: "Only its owner can read a new database, copy, token or session, and no output shows a token.",
		Premise: "A command ends, or a server starts."},
	{ID: OperatorEffect, Rules: []protocol.RuleID{"A1", "A4", "A5"},
		Promise: "An operator's command leaves the authority, the leases and the counted replicas as the model does.",
		Premise: "Such a command runs on a database."},
	{ID: TamperingFound, Rules: []protocol.RuleID{"B2", "A4"},
		Promise: "The verify commands and the replica commands find each change that they promise to find.",
		Premise: "A cell, a row, a definition or an index is changed behind the bridge's back."},
	{ID: RouteTokens, Rules: []protocol.RuleID{"A1"},
		Promise: "Each route admits exactly the requests that carry its own token.",
		Premise: "A route is tried with some token, or with none."},
	{ID: TrueStatus, Rules: []protocol.RuleID{"Q2", "A3"},
		Promise: "A request gets the documented status, also if it is malformed, at a limit, or sent to a halted server.",
		Premise: "A request is sent."},
	{ID: RowsSurvive, Rules: []protocol.RuleID{"T3"},
		Promise: "What was stored outlasts a stop, a kill and a migration, and is in each copy, rescued file and replaced file. Commits are synced.",
		Premise: "A step ends, or such a file is made."},
	{ID: TrueReports, Rules: []protocol.RuleID{"A2", "H4"},
		Promise: "Health, the fabric state, a job that is read and the metrics agree with the rows.",
		Premise: "One of them is read over HTTP."},
}
