// Package goroutines runs unedited Go code as simulated processes, with simulated time and a seeded schedule.
//
// A run is a bubble of testing/synctest, so its clock moves only when every goroutine waits. Stock Go would still
// order goroutines, select cases and maps at random, so the package works only in a program that package build compiled.
// It knows steps, pauses and crashes, and no protocol or database.
package goroutines

import "database/sql/driver"

// patchedRuntime is what the overlay adds to Go.
type patchedRuntime struct {
	bubble        func(body func())
	newProcess    func(p *Process, die func(cause any, exited bool), order, values, mapOrder uint64) (enter func())
	current       func() *Process
	replaceDriver func(name string, d driver.Driver)
}

// patched is set by a file that the overlay adds to this package. In any other build it is nil.
var patched *patchedRuntime

// Current returns the process that the calling goroutine belongs to, or nil if it is the harness's own.
func Current() *Process { return patched.current() }

// ReplaceDriver makes sql.Open use d for the name, whether or not a driver has been registered under it.
func ReplaceDriver(name string, d driver.Driver) { patched.replaceDriver(name, d) }
