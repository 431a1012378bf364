//go:build long

package confirm

import (
	"context"
	"path/filepath"
	"testing"
	"time"

	"github.com/cschleiden/go-workflows/backend"
	"github.com/cschleiden/go-workflows/backend/sqlite"
	"github.com/cschleiden/go-workflows/client"
	"github.com/cschleiden/go-workflows/worker"
	"github.com/cschleiden/go-workflows/workflow"
)

type activities struct{ handlers handlers }

func (a *activities) Work(context.Context) error { return a.handlers.work() }

func oneActivity(ctx workflow.Context) error {
	_, err := workflow.ExecuteActivity[any](ctx, workflow.DefaultActivityOptions, (&activities{}).Work).Get(ctx)
	return err
}

// A lock that ends before the first heartbeat stands in for a stall.
func TestWorkflowsLetsALateActivityFinishTheSameWorkersNextOne(t *testing.T) {
	t.Parallel()
	b := sqlite.NewSqliteBackend(filepath.Join(t.TempDir(), "workflows.db"), sqlite.WithBackendOptions(backend.WithActivityLockTimeout(5*time.Second)))
	defer b.Close()
	w, h := worker.New(b, nil), make(handlers)
	must(t, w.RegisterWorkflow(oneActivity))
	must(t, w.RegisterActivity(&activities{h}))
	must(t, w.Start(t.Context()))
	c := client.New(b)
	instance, err := c.CreateWorkflowInstance(t.Context(), client.WorkflowInstanceOptions{InstanceID: "a"}, oneActivity)
	must(t, err)
	late := h.next(t)
	h.next(t)
	late <- nil
	must(t, c.WaitForWorkflowInstance(t.Context(), instance, patience))
}
