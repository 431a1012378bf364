// Package noworkertimeout is River with a worker whose Timeout is -1.
package noworkertimeout

import "bridgecheck/field/riveradapter"

const Lease, Rows = riveradapter.Lease, riveradapter.Rows

// River documents that a job with no timeout is never rescued.
const LeaseLastsWhileRunning = true

// A job that a crash has left running never ends, so there is no point in a long wait for it.
const DrainWithin = 2 * Lease

var Waives = map[string]string{
	"drains":       "a job with no timeout is never rescued, even after a crash",
	"stale-holder": "no worker ever loses a job, so this cannot be exercised",
}

var Setup, Start = riveradapter.Setup, riveradapter.Options{WorkerTimeout: -1}.Start
