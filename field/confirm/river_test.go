//go:build long

package confirm

import (
	"testing"

	"bridgecheck/field/riveradapter"
)

// It takes about 40 seconds, since River looks for stuck jobs only every 30.
func TestRiverLetsARescuedAttemptFinishTheNextOne(t *testing.T) {
	t.Parallel()
	open, h := newFile(t), make(handlers)
	must(t, riveradapter.Setup(open()))
	enqueue, err := riveradapter.Options{}.Start(t.Context(), open(), func(string) error { return h.work() })
	must(t, err)
	must(t, enqueue("a"))
	late := h.next(t)
	h.next(t)
	late <- nil
	awaitOne(t, open(), "SELECT count(*) FROM river_job WHERE state = 'completed' AND attempt = 2")
}
