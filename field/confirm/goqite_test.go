package confirm

import (
	"testing"
	"time"

	"maragu.dev/goqite"

	adapter "bridgecheck/field/goqite"
)

func TestGoqiteLetsALateReceiverDeleteAMessageThatWasDeliveredAgain(t *testing.T) {
	t.Parallel()
	db := newFile(t)()
	must(t, adapter.Setup(db))
	queue := goqite.New(goqite.NewOpts{DB: db, Name: "jobs", Timeout: time.Second})
	must(t, queue.Send(t.Context(), goqite.Message{Body: []byte("a")}))
	late, err := queue.ReceiveAndWait(t.Context(), 10*time.Millisecond)
	must(t, err)
	again, err := queue.ReceiveAndWait(t.Context(), 10*time.Millisecond)
	must(t, err)
	must(t, queue.Extend(t.Context(), again.ID, time.Hour))
	must(t, queue.Delete(t.Context(), late.ID))
	awaitOne(t, db, "SELECT count(*) = 0 FROM goqite")
}
