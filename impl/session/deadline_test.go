package session

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/impl/pause"
	"bridgecheck/model/protocol"
)

// idle is a bridge whose jobs never end.
type idle struct{ client.Transport }

func (idle) Job(ctx context.Context, _ string, wait time.Duration) (protocol.JobView, error) {
	return protocol.JobView{}, pause.Sleep(ctx, wait)
}

func TestTheLastRequestOfAWaitIsAnsweredAtTheDeadline(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		ctx, deadline := WaitFor(t.Context(), 70*time.Second)
		bridge := deadline.Client(idle{}).Transport
		for _, want := range []time.Duration{60 * time.Second, 70 * time.Second} {
			if _, err := bridge.Job(ctx, "a", time.Minute); err != nil || time.Since(began) != want {
				t.Errorf("a request ends after %v, not %v: %v", time.Since(began), want, err)
			}
		}
	})
}
