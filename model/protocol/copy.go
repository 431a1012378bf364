package protocol

import "unsafe"

// Copied reports whether two lists of rows are the same bytes in memory, as a copy
// and its original are. Rows that are not may still be equal. It is a short cut for ==,
// which follows every string of a row, and most rows that a check compares are untouched copies.
func Copied[T comparable](a, b []T) bool { return memory(a) == memory(b) }

func memory[T comparable](rows []T) string {
	return unsafe.String((*byte)(unsafe.Pointer(unsafe.SliceData(rows))), len(rows)*int(unsafe.Sizeof(*new(T))))
}
