package store

import (
	"io/fs"
	"syscall"

	"golang.org/x/sys/unix"
)

// sizeIfSame returns the size of the file that has a name, if it can tell that this is the file that was described.
//
// Unlike os.Stat, it does not ask for the times. Once someone has seen those, Linux 6.13 and later give the very next
// write a new time, and a sync may then have to write the inode too: a third trip to the disk for each commit.
func sizeIfSame(name string, was fs.FileInfo) (size int64, ok bool) {
	const wanted = unix.STATX_INO | unix.STATX_SIZE
	var now unix.Statx_t
	held, ok := was.Sys().(*syscall.Stat_t)
	if !ok || unix.Statx(unix.AT_FDCWD, name, 0, wanted, &now) != nil || now.Mask&wanted != wanted {
		return 0, false
	}
	return int64(now.Size), now.Ino == held.Ino && unix.Mkdev(now.Dev_major, now.Dev_minor) == uint64(held.Dev) //nolint:unconvert // It has 32 bits on MIPS.
}
