// Package noclienttimeout is River with Config.JobTimeout set to -1.
package noclienttimeout

import "bridgecheck/field/riveradapter"

const Lease, Rows = riveradapter.Lease, riveradapter.Rows

const LeaseLastsWhileRunning, DrainWithin = true, riveradapter.DrainWithNoTimeout

var Waives = riveradapter.WaivedWithNoTimeout

var Setup, Start = riveradapter.Setup, riveradapter.Options{ClientTimeout: -1}.Start
