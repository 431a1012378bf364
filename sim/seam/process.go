package seam

import (
	"runtime/debug"

	"bridgecheck/sim/sqlite"
)

// TuneProcess suits the whole process to running seeds. Mind the conditions of [sqlite.TuneProcess].
func TuneProcess() {
	debug.SetGCPercent(400)
	sqlite.TuneProcess()
}
