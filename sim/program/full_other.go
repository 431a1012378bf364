//go:build !linux

package program

// fillDisk is skipped, since only Linux can limit the files of a process that is running.
func (*run) fillDisk(*action) { require(false) }
