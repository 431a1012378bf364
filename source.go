// Package bridgecheck holds this module's own source. The installed program needs it to compile a
// worker process on a patched Go runtime, inside a user's module and with no checkout at hand.
package bridgecheck

import "embed"

// Source has every package that a worker process may import, and the bridge program.
//
//go:embed go.mod go.sum cmd/bridge impl model properties reports scenarios sim
var Source embed.FS
