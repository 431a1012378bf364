package impl_test

import (
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"bridgecheck/impl/brain"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// shapes are the backlogs that must not slow a poll. Each leaves the queue with
// n rows that a poll could trip over, and ranks them above priority zero.
var shapes = []struct {
	name string
	fill func(f *fixture, n int)
}{
	{"ready", func(f *fixture, n int) { f.insertMany(n, "a", "-i", quoted("status"), "READY") }},
	{"terminal", func(f *fixture, n int) { f.insertMany(n, "a", "i", quoted("status"), "COMPLETE") }},
	{"barrier", func(f *fixture, n int) {
		f.enqueue("commit", -1, "commit")
		f.now = f.now.Add(time.Second)
		f.insertMany(n, "a", "i", quoted("status"), "READY")
	}},
	{"barrier-same-second", func(f *fixture, n int) {
		f.enqueue("commit", -1, "commit")
		f.insertMany(n, "a", "1e9", quoted("status"), "READY")
	}},
	{"pairs", func(f *fixture, n int) {
		f.insertMany(n/2, "r", "-1", `printf('{"args":["register-agent","a%d"],"timeout":60}', i)`, "READY")
		f.insertMany(n/2, "c", "i", `printf('{"args":["claim","--agent","a%d"],"timeout":60}', i)`, "READY")
	}},
}

// sortBacklog makes the poll that pays, once, for what plain SQL inserted.
func (f *fixture) sortBacklog() {
	f.enqueue("first", 0, "ensure-task")
	f.finish(f.poll("w"))
}

// BenchmarkPoll times a poll that leases a job, in memory. The enqueue and the result around it are not counted.
func BenchmarkPoll(b *testing.B) {
	for _, shape := range shapes {
		for _, n := range []int{1e3, 1e6} {
			b.Run(fmt.Sprintf("%s/%d", shape.name, n), func(b *testing.B) {
				f := inMemory(b)
				shape.fill(f, n)
				start := time.Now()
				f.sortBacklog()
				sorting, jobs := time.Since(start), 0
				b.Run("poll", func(b *testing.B) { // On its own, so that -count does not fill the table again.
					var polling time.Duration
					for f.TB = b; b.Loop(); jobs++ {
						id := "job" + strconv.Itoa(jobs)
						f.enqueue(id, 0, "ensure-task")
						start := time.Now()
						polled := f.poll("w")
						if polling += time.Since(start); polled.JobID != id {
							b.Fatalf("leased %q, not %q", polled.JobID, id)
						}
						f.finish(polled)
					}
					b.ReportMetric(float64(polling)/float64(b.N), "ns/op")
					b.ReportMetric(float64(sorting)/float64(n), "sort-ns/row")
				})
			})
		}
	}
}

// BenchmarkJob times enqueue, poll, execute and result, in memory.
func BenchmarkJob(b *testing.B) {
	for name, line := range map[string]string{"status": "status", "ensure-task": "ensure-task t%d --workstream w --success s --value 1"} {
		b.Run(name, func(b *testing.B) {
			f := inMemory(b)
			for i := 0; b.Loop(); i++ {
				if name == "status" {
					f.run(line)
				} else {
					f.run(fmt.Sprintf(line, i))
				}
			}
		})
	}
}

type runFunc func(format string, args ...any) protocol.Result

// direct runs many commands in one transaction, with no jobs.
func (f *fixture) direct(commands func(run runFunc)) {
	must(f, f.db.Write(func(tx *store.Tx) error {
		commands(func(format string, args ...any) protocol.Result {
			receipt := brain.Run(tx, protocol.Time(f.now.Unix()), "fill", strings.Fields(fmt.Sprintf(format, args...)))
			if receipt.Code != "" {
				f.Fatal(receipt.Message)
			}
			return receipt.Result
		})
		return nil
	}))
}

// fillBrain gives the Brain about n events, an hour ago: tasks that are DONE, and
// more of a high value that wait for a LEASED one. It adds n ended heartbeats too.
func (f *fixture) fillBrain(n int) {
	f.direct(func(run runFunc) {
		run("register-agent old --workstream w --role r --type t --capabilities []")
		for i := range n / 6 {
			run("ensure-task done%d --workstream w --success s --value 9", i)
			claimed := run("claim --agent old")
			run("commit --agent old --task done%d --lease-generation 1 --result r --expected-workstream-generation %d", i, claimed.WorkstreamGeneration)
		}
		run("ensure-task gate --workstream w --success s --value 9")
		run("claim --agent old --lease-seconds 86400")
		for i := range n / 2 {
			run(`ensure-task waits%d --workstream w --success s --value 9 --depends-on ["gate"]`, i)
		}
	})
	f.sql(fmt.Sprintf(`WITH RECURSIVE numbers(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM numbers WHERE i < %d)
		INSERT INTO agent_fabric_execution_heartbeats (instance_id, brain_agent_id, state, started_at, heartbeat_at, expires_at)
		SELECT i, i, 'ENDED', ?1, ?1, '2099-01-01 00:00:00' FROM numbers`, n), noon)
	f.now = f.now.Add(time.Hour)
	f.run("register-agent new --workstream w --role r --type t --capabilities []", "ensure-task ready --workstream w --success s --value 1")
}

// brainReads must cost the same however much fillBrain added.
var brainReads = []struct {
	name string
	do   func(f *fixture)
}{
	{"status", func(f *fixture) { f.run("status") }},
	{"health", func(f *fixture) { _, err := f.Health(); must(f, err) }},
	{"fabric", func(f *fixture) { _, err := f.Fabric(); must(f, err) }},
	{"claim-and-recover", claimAndRecover},
}

func claimAndRecover(f *fixture) {
	if claimed := f.run("claim --agent new --lease-seconds 1"); claimed.Task != "ready" {
		f.Fatalf("claimed %q", claimed.Task)
	}
	f.now = f.now.Add(time.Second)
	f.run("recover-stale")
	f.now = f.now.Add(-time.Second)
}

// BenchmarkBrain times commands through the queue, in memory, by the number of events.
func BenchmarkBrain(b *testing.B) {
	for _, n := range []int{1e3, 15e4, 1e6} {
		b.Run(strconv.Itoa(n), func(b *testing.B) {
			f := inMemory(b)
			f.fillBrain(n)
			b.Run("verify-chain", func(b *testing.B) {
				for f.TB = b; b.Loop(); {
					f.run("verify-chain")
				}
			})
			for _, read := range brainReads {
				b.Run(read.name, func(b *testing.B) {
					for f.TB = b; b.Loop(); {
						read.do(f)
					}
				})
			}
		})
	}
}

// crowds are the flags of tasks that a claim must get past, given a number.
var crowds = []struct{ name, flags string }{
	{"worse", `--value -%d`},
	{"better-need-capability", `--value 9 --requires ["gpu"] --writes ["r%d"]`},
	{"better-need-own-capability", `--value 9 --requires ["c%d"]`},
	{"better-locked", `--value 1%d --writes ["locked"]`},
	{"better-locked-and-own-resource", `--value 9 --writes ["file%d","locked"]`},
	{"better-invalid-guard", `--value 1%d --guards ["false"]`},
}

func (f *fixture) fillCrowd(flags string, n int) {
	f.direct(func(run runFunc) {
		run("register-agent old --workstream w --role r --type t --capabilities []")
		run("register-agent new --workstream w --role r --type t --capabilities []")
		run("add-claim false --agent old --statement s")
		run("invalidate-claim false --agent old --reason r")
		run(`ensure-task lock --workstream w --success s --value 1 --writes ["locked"]`)
		run("claim --agent old")
		run("ensure-task ready --workstream w --success s --value 1")
		for i := range n {
			run("ensure-task t%d --workstream w --success s "+flags, i, i)
		}
	})
}

// BenchmarkClaim times a claim, and the recovery that undoes it, through the queue, in memory.
func BenchmarkClaim(b *testing.B) {
	for _, crowd := range crowds {
		for _, n := range []int{1e4, 1e5} {
			b.Run(fmt.Sprintf("%s/%d", crowd.name, n), func(b *testing.B) {
				f := inMemory(b)
				f.fillCrowd(crowd.flags, n)
				for b.Loop() {
					claimAndRecover(f)
				}
			})
		}
	}
}
