package store

import (
	"slices"
	"testing"
)

// AddMigration makes this program a later version of itself, until the test ends.
func AddMigration(t *testing.T, script string) {
	current := migrations
	migrations = func() []string { return append(slices.Clone(current()), script) }
	t.Cleanup(func() { migrations = current })
}
