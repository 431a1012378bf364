package engine

import (
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"sync"
)

// Build identifies this program, so that shards of different builds are not merged.
var Build = sync.OnceValue(func() string {
	self, err := os.Executable()
	if err != nil {
		return "unknown"
	}
	file, err := os.Open(self)
	if err != nil {
		return "unknown"
	}
	defer file.Close()
	// The linker puts a hash of the whole program near its start.
	start, _ := io.ReadAll(io.LimitReader(file, 1<<16))
	return fmt.Sprintf("%.8x", sha256.Sum256(start))
})
