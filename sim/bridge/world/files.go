package world

import (
	"io/fs"
	"strings"
	"testing/fstest"

	"bridgecheck/model/protocol"
)

// files is /brain as the simulated workers see it (D6).
var files = rewritten{fstest.MapFS{
	"JOIN_PROTOCOL.md":   {Data: []byte("Register, then claim.")},
	"artifacts/a.txt":    {Data: []byte("evidence")},
	"artifacts/full.txt": {Data: []byte(strings.Repeat("x", protocol.MaxTextBytes))},
	"artifacts/over.txt": {Data: []byte(strings.Repeat("x", protocol.MaxTextBytes+1))},
	"artifacts/grows":    {Data: []byte("a longer version")},
	"artifacts/dir/b":    {},
}}

// rewritten is a folder in which one file is replaced just after a look at its size.
type rewritten struct{ fstest.MapFS }

func (r rewritten) Stat(name string) (fs.FileInfo, error) {
	if name == "artifacts/grows" {
		name = "artifacts/a.txt"
	}
	return r.MapFS.Stat(name)
}
