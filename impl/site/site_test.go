package site

import (
	"path/filepath"
	"slices"
	"sync"
	"testing"
)

func TestServersThatStartTogetherAgreeOnOneToken(t *testing.T) {
	for range 20 {
		at, tokens := Of(filepath.Join(t.TempDir(), "bridge.db")), make([]string, 8)
		var servers sync.WaitGroup
		for i := range tokens {
			servers.Go(func() {
				var err error
				if tokens[i], err = at.EnsureToken(); err != nil {
					t.Error(err)
				}
			})
		}
		servers.Wait()
		stored, err := at.Token()
		if err != nil || stored == "" || slices.ContainsFunc(tokens, func(token string) bool { return token != stored }) {
			t.Fatalf("the servers have the tokens %q, and the file has %q: %v", tokens, stored, err)
		}
	}
}
