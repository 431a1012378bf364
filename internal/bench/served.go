package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"bridgecheck/impl/client"
	"bridgecheck/impl/pause"
	"bridgecheck/impl/site"
)

const (
	servedWarmUp = 500 * time.Millisecond // It opens the connections, and lets the WAL reach its size.
	servedRound  = 2 * time.Second
)

// service is a server in a process of its own, and what its rounds have measured.
type service struct {
	name    string
	program program
	args    []string
	connect func(url string) (submit func(ctx context.Context, task string) error)

	latencies []float64 // In seconds.
	jobs, cpu float64   // Warm-ups included.
}

// submitToBridge uses the client that users get, with its checks.
func submitToBridge(url string) func(context.Context, string) error {
	c := client.New(url, "client")
	return func(ctx context.Context, task string) error {
		receipt, err := c.Submit(ctx, "ensure-task", task, "--workstream", "w", "--success", "s", "--value", "1")
		if err == nil && receipt.Result.Task != task {
			err = fmt.Errorf("the receipt for %s names %q", task, receipt.Result.Task)
		}
		return err
	}
}

func submitToPeer(url string) func(context.Context, string) error {
	web := http.Client{Transport: client.NewHTTP(url, "").RoundTripper}
	return func(ctx context.Context, task string) error {
		payload := `{"args":["ensure-task","` + task + `","--workstream","w","--success","s","--value","1"],"timeout":60}`
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, strings.NewReader(payload))
		if err != nil {
			return err
		}
		reply, err := web.Do(request)
		if err != nil {
			return err
		}
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		if err == nil && !bytes.HasPrefix(body, []byte(`{"row":`)) {
			err = fmt.Errorf("the reply for %s is %.80q", task, body)
		}
		return err
	}
}

// servedVsGoqite has clients submit jobs over HTTP, each waiting for its job's result before it sends the next.
func (m *match) servedVsGoqite(clients int) (figure, error) {
	bridge, errBridge := m.build(".", "build", "./cmd/bridge")
	peer, errPeer := m.build(benchModule, "build", "./goqiteserver")
	schema, errSchema := m.goqiteSchema()
	if err := errors.Join(errBridge, errPeer, errSchema); err != nil {
		return figure{}, err
	}
	services := []*service{
		{name: "bridge serve", program: bridge.with("BRIDGE_TOKEN=client"), args: []string{"serve", "--listen", "127.0.0.1:0"}, connect: submitToBridge},
		{name: "goqite, usual pages", program: peer, args: []string{goqitePragmas(4096) + schema}, connect: submitToPeer},
		{name: "goqite, small pages", program: peer, args: []string{goqitePragmas(1024) + schema}, connect: submitToPeer},
	}
	var sides []side
	for _, s := range services {
		sides = append(sides, func() (float64, error) { return m.serveRound(s, clients) })
	}
	r, err := alternate(2*m.Rounds, sides...) // A disk is less steady than a processor.
	if err != nil {
		return figure{}, err
	}
	var notes []string
	for i, s := range services {
		slices.Sort(s.latencies)
		notes = append(notes, fmt.Sprintf("%-20s %.0f jobs/s; latency %.2f ms at the median, %.2f ms at the 99th percentile; %.0f µs of the server's CPU a job",
			s.name+":", r[i], 1e3*median(s.latencies), 1e3*s.latencies[len(s.latencies)*99/100], 1e6*s.cpu/s.jobs))
	}
	return rates(r[0], max(r[1], r[2]), "jobs/s", notes...), nil
}

// serveRound starts the server on a new file, and returns its jobs a second.
func (m *match) serveRound(s *service, clients int) (rate float64, err error) {
	dir, err := os.MkdirTemp(m.scratch, "served-")
	if err != nil {
		return 0, err
	}
	defer os.RemoveAll(dir)
	db := filepath.Join(dir, "queue.db")
	var log strings.Builder
	server := m.command(m.ctx, s.program.with("BRIDGE_DB="+db), s.args...)
	server.Stderr = &log
	if err := server.Start(); err != nil {
		return 0, err
	}
	defer func() {
		if err = errors.Join(err, server.Process.Signal(os.Interrupt), server.Wait()); err != nil {
			err = fmt.Errorf("%s: %w\n%.2000s", s.name, err, &log)
			return
		}
		s.cpu += (server.ProcessState.UserTime() + server.ProcessState.SystemTime()).Seconds()
	}()

	ctx, cancel := context.WithTimeout(m.ctx, time.Minute)
	defer cancel()
	url, err := site.Of(db).URL()
	for ; err != nil; url, err = site.Of(db).URL() {
		if pause.Sleep(ctx, time.Millisecond) != nil {
			return 0, fmt.Errorf("it did not start: %w", err)
		}
	}
	submit := s.connect(url)
	var jobs atomic.Int64
	load := func(length time.Duration) ([]float64, error) {
		var group errgroup.Group
		latencies, began := make([][]float64, clients), time.Now()
		for i := range clients {
			group.Go(func() error {
				for time.Since(began) < length {
					seconds, err := timed(func() error { return submit(ctx, "task"+strconv.FormatInt(jobs.Add(1), 10)) })
					if err != nil {
						return err
					}
					latencies[i] = append(latencies[i], seconds)
				}
				return nil
			})
		}
		err := group.Wait()
		return slices.Concat(latencies...), err
	}
	if _, err := load(servedWarmUp); err != nil {
		return 0, err
	}
	began := time.Now()
	latencies, err := load(servedRound)
	rate = float64(len(latencies)) / time.Since(began).Seconds()
	s.latencies, s.jobs = append(s.latencies, latencies...), s.jobs+float64(jobs.Load())
	return rate, err
}
