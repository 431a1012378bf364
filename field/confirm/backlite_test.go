package confirm

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"testing"
	"time"

	"github.com/mikestefanello/backlite"
	"modernc.org/sqlite"
)

type task struct{}

func (task) Config() backlite.QueueConfig { return backlite.QueueConfig{Name: "jobs", MaxAttempts: 5} }

func newBacklite(t *testing.T, db *sql.DB, releaseAfter time.Duration, h handlers) *backlite.Client {
	client, err := backlite.NewClient(backlite.ClientConfig{DB: db, NumWorkers: 2, ReleaseAfter: releaseAfter})
	must(t, err)
	must(t, client.Install())
	client.Register(backlite.NewQueue(func(context.Context, task) error { return h.work() }))
	return client
}

func add(t *testing.T, client *backlite.Client) {
	_, err := client.Add(task{}).Save()
	must(t, err)
}

// awaitWriter waits until a client has read, and sits in the statement that needs the write lock.
func awaitWriter(db *sql.DB) {
	for busy := 0; busy < 20; time.Sleep(10 * time.Millisecond) {
		busy = (busy + 1) * min(1, db.Stats().InUse)
	}
}

func TestBackliteLeavesAnAbandonedTaskUntilTheNextIsAdded(t *testing.T) {
	t.Parallel()
	const releaseAfter = 3 * time.Second
	open, h := newFile(t), make(handlers)
	crashed, restarted := newBacklite(t, open(), releaseAfter, h), newBacklite(t, open(), releaseAfter, h)
	ctx, crash := context.WithCancel(t.Context())
	add(t, crashed)
	crashed.Start(ctx)
	h.next(t) // It never returns.
	crash()
	restarted.Start(t.Context())
	select {
	case <-h:
		t.Fatal("the task was released")
	case <-time.After(3 * releaseAfter):
	}
	add(t, restarted)
	h.next(t)
	h.next(t)
}

func TestBackliteLetsTwoClientsClaimOneTask(t *testing.T) {
	t.Parallel()
	open, h := newFile(t), make(handlers)
	one, other := open(), open()
	first, second := newBacklite(t, one, time.Hour, h), newBacklite(t, other, time.Hour, h)
	add(t, first)
	lock, err := open().Begin()
	must(t, err)
	_, err = lock.Exec("CREATE TABLE unrelated (x)")
	must(t, err)
	first.Start(t.Context())
	second.Start(t.Context())
	awaitWriter(one)
	awaitWriter(other)
	must(t, lock.Commit())
	h.next(t)
	h.next(t)
}

func TestBackliteLetsALateWorkerDeleteATaskThatRunsAgain(t *testing.T) {
	t.Parallel()
	const releaseAfter = time.Second
	open, h := newFile(t), make(handlers)
	first, second := newBacklite(t, open(), releaseAfter, h), newBacklite(t, open(), releaseAfter, h)
	add(t, first)
	first.Start(t.Context())
	late := h.next(t)
	time.Sleep(2 * releaseAfter)
	second.Start(t.Context())
	h.next(t)
	late <- nil
	awaitOne(t, open(), "SELECT count(*) = 0 FROM backlite_tasks")
}

// deleting holds a DELETE open, as a slow disk would, from a first send until a second.
var deleting = make(chan bool)

func init() {
	sqlite.MustRegisterScalarFunction("slow_disk", 0, func(*sqlite.FunctionContext, []driver.Value) (driver.Value, error) {
		first, second := <-deleting, <-deleting
		return first && second, nil
	})
}

func TestBackliteRunsATaskThatHasBeenDeleted(t *testing.T) {
	t.Parallel()
	const releaseAfter = time.Second
	open, h := newFile(t), make(handlers)
	db, other := open(), open()
	first, second := newBacklite(t, db, releaseAfter, h), newBacklite(t, other, releaseAfter, h)
	_, err := db.Exec("CREATE TRIGGER slow AFTER DELETE ON backlite_tasks BEGIN SELECT slow_disk(); END")
	must(t, err)
	add(t, first)
	first.Start(t.Context())
	late := h.next(t)
	time.Sleep(2 * releaseAfter)
	late <- nil
	deleting <- true
	second.Start(t.Context())
	awaitWriter(other)
	deleting <- true
	awaitOne(t, db, "SELECT count(*) = 0 FROM backlite_tasks")
	h.next(t)
}
