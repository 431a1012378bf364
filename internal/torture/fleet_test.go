//go:build linux

package torture

import (
	"context"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
)

// fleet is agents that finish tasks in one workstream. The tasks form one chain for each agent.
type fleet struct {
	client        *client.Client
	agents, tasks int
	members       []*client.Agent
}

func (f *fleet) plan(ctx context.Context) error {
	group, ctx := errgroup.WithContext(ctx)
	for chain := range f.agents {
		group.Go(func() (err error) {
			for i, after := chain, "[]"; i < f.tasks && err == nil; i, after = i+f.agents, fmt.Sprintf(`["t%d"]`, i) {
				_, err = f.client.Submit(ctx, "ensure-task", fmt.Sprint("t", i), "--workstream", "w", "--success", "s", "--value", "1", "--depends-on", after)
			}
			return err
		})
	}
	return group.Wait()
}

func (f *fleet) join(ctx context.Context) error {
	f.members = make([]*client.Agent, f.agents)
	group, ctx := errgroup.WithContext(ctx)
	for i := range f.members {
		group.Go(func() (err error) {
			f.members[i], err = f.client.Join(ctx, client.Identity{Workstream: "w"})
			return err
		})
	}
	return group.Wait()
}

// work returns the job of each acknowledged commit, by task. It calls pace before each task.
func (f *fleet) work(ctx context.Context, pace func()) (map[string]string, error) {
	receipts := make([][]protocol.Receipt, f.agents)
	group, ctx := errgroup.WithContext(ctx)
	for i, agent := range f.members {
		group.Go(func() error {
			for agent.Task != nil {
				pace()
				receipt, err := agent.Finish(ctx, "done")
				if err != nil {
					return err
				}
				receipts[i] = append(receipts[i], receipt)
			}
			return agent.Leave(ctx)
		})
	}
	err := group.Wait()
	commits := map[string]string{}
	for _, own := range receipts {
		for _, receipt := range own {
			commits[receipt.Result.Task] = receipt.JobID
		}
	}
	return commits, err
}

// audit checks that each task was claimed once, and committed once, by the job that its agent was told of.
func (f *fleet) audit(t *testing.T, s *protocol.State, commits map[string]string) {
	stored := map[string]bool{}
	for _, event := range s.Events {
		if event.Command == protocol.CmdCommit {
			stored[event.JobID] = true
		}
	}
	if len(s.Tasks) != f.tasks || len(stored) != f.tasks || len(commits) != f.tasks {
		t.Errorf("of %d tasks, %d exist, %d commits are stored and %d were acknowledged", f.tasks, len(s.Tasks), len(stored), len(commits))
	}
	for _, task := range s.Tasks {
		if task.State != protocol.TaskDone || task.LeaseGeneration != 1 || !stored[commits[task.ID]] {
			t.Fatalf("task %s is %s after %d claims, and its acknowledged commit is %q", task.ID, task.State, task.LeaseGeneration, commits[task.ID])
		}
	}
}

func TestAFleetFinishesEachTaskOnce(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 8*time.Minute)
	defer cancel()
	db := filepath.Join(t.TempDir(), "bridge.db")
	server := serve(t, db)
	f := fleet{client: client.New(server.url, clientToken), agents: size(8, 200), tasks: size(24, 2000)}
	must(t, f.plan(ctx))

	began := time.Now()
	must(t, f.join(ctx))
	joining := time.Since(began)
	commits, err := f.work(ctx, func() {})
	must(t, err)
	elapsed := time.Since(began)

	server.kill()
	f.audit(t, inspectFile(t, db), commits)
	stale := 0
	for _, agent := range f.members {
		stale += agent.StaleCommits
	}
	t.Logf("%d agents finished %d tasks in %.1f s (%.1f s to join), with %.2f stale retries per commit",
		f.agents, f.tasks, elapsed.Seconds(), joining.Seconds(), float64(stale)/float64(f.tasks))
}
