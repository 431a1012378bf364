// Package shortretention is River with a cleaner that deletes a job soon after it has completed.
package shortretention

import (
	"time"

	"bridgecheck/field/riveradapter"
)

const Lease, Rows = riveradapter.Lease, riveradapter.Rows

var Setup, Start = riveradapter.Setup, riveradapter.Options{Retention: time.Second}.Start
