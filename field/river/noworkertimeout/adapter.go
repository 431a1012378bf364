// Package noworkertimeout is River with a worker whose Timeout is -1.
package noworkertimeout

import "bridgecheck/field/riveradapter"

const Lease, Rows = riveradapter.Lease, riveradapter.Rows

const LeaseLastsWhileRunning, DrainWithin = true, riveradapter.DrainWithNoTimeout

var Waives = riveradapter.WaivedWithNoTimeout

var Setup, Start = riveradapter.Setup, riveradapter.Options{WorkerTimeout: -1}.Start
