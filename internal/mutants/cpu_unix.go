//go:build unix

package mutants

import (
	"syscall"
	"time"
)

// childrenCPU returns the processor time of all the child processes that have ended, with that of their own children.
func childrenCPU() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_CHILDREN, &usage) // It fails only on a bad argument.
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
