//go:build unix

package server_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"bridgecheck/impl/brain"
	"bridgecheck/impl/client"
	"bridgecheck/impl/server"
	"bridgecheck/impl/store"
)

// BenchmarkCrowd has 50 agents join at once, while another client submits a job every 20 ms. It reports what the crowd
// costs in lone joins, by the clock and by the process's CPU time, and the other client's median and longest wait.
func BenchmarkCrowd(b *testing.B) {
	for _, events := range []int{1e5, 1e6} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "bench.db")
			fillHistory(b, path, events)
			s, err := server.Start(server.Config{DB: path, Listen: "127.0.0.1:0", Token: clientToken})
			must(b, err)
			defer s.Stop()
			c := client.New(s.URL, clientToken)
			var lone, crowd cost
			for b.Loop() {
				lone.add(b, c, 1)
				crowd.add(b, c, 50)
			}
			slices.Sort(crowd.waits)
			b.ReportMetric(lone.wall.Seconds()/float64(b.N), "s/lone-join")
			b.ReportMetric(crowd.wall.Seconds()/lone.wall.Seconds(), "joins-by-clock")
			b.ReportMetric(crowd.cpu.Seconds()/lone.cpu.Seconds(), "joins-by-CPU")
			b.ReportMetric(crowd.waits[len(crowd.waits)/2].Seconds()*1000, "median-wait-ms")
			b.ReportMetric(slices.Max(crowd.waits).Seconds()*1000, "longest-wait-ms")
		})
	}
}

func fillHistory(b *testing.B, path string, events int) {
	db, err := store.Open(path)
	must(b, err)
	err = db.Write(func(tx *store.Tx) error {
		for i := range events {
			id := fmt.Sprint("task", i)
			if receipt := brain.Run(tx, 1, id, []string{"ensure-task", id, "--workstream", "w", "--success", "s", "--value", "1"}); receipt.Code != "" {
				return errors.New(receipt.Message)
			}
		}
		return nil
	})
	must(b, errors.Join(err, db.Close()))
}

type cost struct {
	wall, cpu time.Duration
	waits     []time.Duration // Of the other client.
}

func (c *cost) add(b *testing.B, bridge *client.Client, agents int) {
	began, spent, joined := time.Now(), cpuTime(b), make(chan struct{})
	var group sync.WaitGroup
	for range agents {
		group.Go(func() {
			if _, err := bridge.Join(b.Context(), client.Identity{Workstream: "w"}); err != nil {
				b.Error(err)
			}
		})
	}
	go func() { group.Wait(); close(joined) }()
	for {
		sent := time.Now()
		_, err := bridge.Submit(b.Context(), "ensure-task", fmt.Sprint("other", sent.UnixNano()), "--workstream", "v", "--success", "s", "--value", "1")
		must(b, err)
		c.waits = append(c.waits, time.Since(sent))
		select {
		case <-joined:
			c.wall, c.cpu = c.wall+time.Since(began), c.cpu+cpuTime(b)-spent
			return
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
