//go:build linux

package torture

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"bridgecheck/impl/brain"
	"bridgecheck/impl/client"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// These benchmarks time what an agent waits for, with the real client against a real `bridge serve`.

// served is a client of a server on a new database.
type served struct {
	*testing.B
	*client.Client
	db string
}

// serveTasks starts with n tasks. Each has the flags, in which %d stands for its number.
func serveTasks(b *testing.B, n int, flags string) served {
	path := filepath.Join(b.TempDir(), "bridge.db")
	db, err := store.Open(path)
	must(b, err)
	must(b, db.Write(func(tx *store.Tx) error {
		for i := range n {
			line := strings.ReplaceAll("ensure-task crowd%d --workstream w --success s "+flags, "%d", fmt.Sprint(i))
			if receipt := brain.Run(tx, 0, "fill", strings.Fields(line)); receipt.Code != "" {
				return fmt.Errorf("%s: %s", line, receipt.Message)
			}
		}
		return nil
	}))
	must(b, db.Close())
	return served{b, client.New(serve(b, path).url, clientToken), path}
}

func (s served) run(format string, args ...any) protocol.Result {
	receipt, err := s.Submit(s.Context(), strings.Fields(fmt.Sprintf(format, args...))...)
	must(s, err)
	return receipt.Result
}

func (s served) join(seconds int) *client.Agent {
	agent, err := s.Join(s.Context(), client.Identity{Workstream: "w", LeaseSeconds: seconds})
	must(s, err)
	return agent
}

// timeEach reports the median and the longest of the times that once returns.
func timeEach(b *testing.B, once func(i int) time.Duration) {
	var times []time.Duration
	for b.Loop() {
		times = append(times, once(len(times)))
	}
	slices.Sort(times)
	b.ReportMetric(0, "ns/op") // It would include what once does to prepare.
	b.ReportMetric(times[len(times)/2].Seconds()*1000, "median-ms")
	b.ReportMetric(times[len(times)-1].Seconds()*1000, "max-ms")
}

// BenchmarkFinishAmongProducers times Finish, with its next claim, while clients add tasks to the workstream in a loop.
func BenchmarkFinishAmongProducers(b *testing.B) {
	for _, producers := range []int{0, 1, 16, 128} {
		b.Run(fmt.Sprint(producers), func(b *testing.B) {
			s := serveTasks(b, 5000, "--value 1")
			agent := s.join(0)
			ctx, stop := context.WithCancel(b.Context())
			var group sync.WaitGroup
			defer group.Wait()
			defer stop()
			for p := range producers {
				group.Go(func() {
					for i := 0; ctx.Err() == nil; i++ {
						if _, err := s.Submit(ctx, strings.Fields(fmt.Sprintf("ensure-task p%d-%d --workstream w --success s --value 1", p, i))...); err != nil && ctx.Err() == nil {
							b.Error(err)
							return
						}
					}
				})
			}
			timeEach(b, func(int) time.Duration {
				ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
				defer cancel()
				began := time.Now()
				if _, err := agent.Finish(ctx, "done"); err != nil {
					b.Fatalf("after %d stale commits: %v", agent.StaleCommits, err)
				}
				return time.Since(began)
			})
			b.ReportMetric(float64(agent.StaleCommits), "stale-commits")
		})
	}
}

// BenchmarkClaimBehindACrowd times a claim that has to pass 100,000 better tasks, and one that then finds nothing.
func BenchmarkClaimBehindACrowd(b *testing.B) {
	for _, crowd := range []struct {
		name, flags string
		tasks       int
	}{
		{"none", "", 0},
		{"capability", `--value 9 --requires ["gpu"] --writes ["file%d"]`, 100_000},
		{"resource", `--value 1%d --writes ["file%d","locked"]`, 100_000},
	} {
		b.Run(crowd.name, func(b *testing.B) {
			s := serveTasks(b, crowd.tasks, crowd.flags)
			s.run(`ensure-task lock --workstream v --success s --value 1 --writes ["locked"]`)
			s.run("register-agent other --workstream v --role r --type CHAT --capabilities []")
			s.run("claim --agent other")
			s.run("register-agent a --workstream w --role r --type CHAT --capabilities []")
			claim := func(b *testing.B, want string) (protocol.Result, time.Duration) {
				began := time.Now()
				claimed := s.run("claim --agent a")
				if claimed.Task != want {
					b.Fatalf("claimed %q, not %q", claimed.Task, want)
				}
				return claimed, time.Since(began)
			}
			b.Run("found", func(b *testing.B) {
				timeEach(b, func(i int) time.Duration {
					id := s.run("ensure-task t%d --workstream w --success s --value 1", i).Task
					claimed, took := claim(b, id)
					s.run("commit --agent a --task %s --lease-generation 1 --expected-workstream-generation %d --result r", id, claimed.WorkstreamGeneration)
					return took
				})
			})
			b.Run("nothing", func(b *testing.B) {
				timeEach(b, func(int) time.Duration { _, took := claim(b, ""); return took })
			})
		})
	}
}

// BenchmarkClaimOfAnAbandonedTask times the claim that follows the expiry of a dead agent's lease.
func BenchmarkClaimOfAnAbandonedTask(b *testing.B) {
	s := serveTasks(b, 1, "--value 1")
	s.join(1)
	heir := s.join(1)
	timeEach(b, func(int) time.Duration {
		time.Sleep(time.Second)
		began := time.Now()
		if must(b, heir.Claim(b.Context())); heir.Task == nil {
			b.Fatal("the next agent did not get the task")
		}
		took := time.Since(began)
		heir = s.join(1) // That agent dies in its turn.
		return took
	})
}

// BenchmarkRenewalOfALongTask reports what the database keeps for each renewal of a task with 100 kB of text.
func BenchmarkRenewalOfALongTask(b *testing.B) {
	s := serveTasks(b, 0, "")
	s.run("ensure-task t --workstream w --value 1 --success %s", strings.Repeat("x", 100_000))
	agent := s.join(0)
	size := func() int64 {
		conn, err := connect(s.db)
		must(b, err)
		defer conn.Close()
		must(b, conn.Exec("PRAGMA wal_checkpoint(TRUNCATE)"))
		info, err := os.Stat(s.db)
		must(b, err)
		return info.Size()
	}
	before := size()
	for b.Loop() {
		must(b, agent.Renew(b.Context()))
	}
	b.ReportMetric(float64(size()-before)/float64(b.N), "stored-B/op")
}
