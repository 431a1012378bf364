// Package river is River with a timeout on its jobs, as by default.
package river

import "bridgecheck/field/riveradapter"

const Lease, Rows = riveradapter.Lease, riveradapter.Rows

var Setup, Start = riveradapter.Setup, riveradapter.Options{}.Start
