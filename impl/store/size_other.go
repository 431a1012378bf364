//go:build !linux

package store

import "io/fs"

// sizeIfSame leaves it to os.Stat, which only on Linux makes later writes dearer.
func sizeIfSame(string, fs.FileInfo) (size int64, ok bool) { return 0, false }
