package server

import (
	"errors"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"bridgecheck/impl/brain"
	"bridgecheck/impl/store"
	"bridgecheck/model/protocol"
)

// metrics has no label whose values a client could choose.
type metrics struct {
	handler                    http.Handler
	requests, polls, results   *prometheus.CounterVec
	requestSeconds, executions *prometheus.HistogramVec
	waiting                    prometheus.Gauge
}

func newMetrics(s *Server) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.CollectorFunc(s.collect))
	auto := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return auto.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	seconds := func(name, help, label string) *prometheus.HistogramVec {
		buckets := prometheus.ExponentialBuckets(0.00025, 4, 10)
		return auto.NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, []string{label})
	}
	return &metrics{
		// A store that cannot be read leaves its gauges out, and hides none of the counters.
		handler:        promhttp.HandlerFor(registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError}),
		requests:       counter("bridge_http_requests_total", "HTTP requests.", "route", "status"),
		polls:          counter("bridge_polls_total", "Polls through this server.", "outcome"),
		results:        counter("bridge_results_total", "Results accepted through this server.", "state"),
		requestSeconds: seconds("bridge_http_request_seconds", "Time per HTTP request, with its wait.", "route"),
		executions:     seconds("bridge_execution_seconds", "Time per Brain command, by the receipt's code.", "code"),
		waiting:        auto.NewGauge(prometheus.GaugeOpts{Name: "bridge_waiting_requests", Help: "Requests that wait for a job."}),
	}
}

func (m *metrics) serve(w http.ResponseWriter, r *http.Request) (int, error) {
	m.handler.ServeHTTP(w, r)
	return http.StatusOK, nil
}

var (
	healthyGauge    = prometheus.NewDesc("bridge_executor_healthy", "Whether the current writer's executor is healthy.", nil, nil)
	generationGauge = prometheus.NewDesc("bridge_generation", "The Brain's generation.", nil, nil)
	epochGauge      = prometheus.NewDesc("bridge_authority_epoch", "The authority epoch.", nil, nil)
	lagGauge        = prometheus.NewDesc("bridge_replica_lag_generations", "How far the best verified replica is behind.", nil, nil)
	expiredGauge    = prometheus.NewDesc("bridge_expired_task_leases", "LEASED tasks whose lease has expired.", nil, nil)
	jobsGauge       = prometheus.NewDesc("bridge_jobs", "Unfinished jobs.", []string{"state"}, nil)
)

// collect reads the gauges from the store, at each scrape.
func (s *Server) collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value int64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
	}
	health, err := s.bridge.Health()
	var healthy, ready, leased, expired int64
	if health.ExecutorState == protocol.Healthy {
		healthy = 1
	}
	gauge(healthyGauge, healthy)
	err = errors.Join(err, s.db.Read(func(tx *store.Tx) error {
		// These views are indexed, and between them hold each READY job. The table holds all of history.
		row := tx.Row(`SELECT (SELECT count(*) FROM bridge_ranked)
				+ (SELECT count(*) FROM bridge_waiting WHERE lane = 'unsorted' AND state = 'READY')
				+ (SELECT count(*) FROM bridge_pairs WHERE lane = 'paired' AND state = 'READY'),
			(SELECT count(*) FROM bridge_leases)`)
		ready, leased = row.Int(0), row.Int(1)
		expired = brain.ExpiredLeases(tx, protocol.Time(time.Now().Unix()))
		return nil
	}))
	if err != nil {
		s.log.Error("cannot read the gauges", "error", err)
		return
	}
	gauge(generationGauge, health.Durability.Canonical)
	gauge(epochGauge, health.Authority.Epoch)
	gauge(jobsGauge, ready, string(protocol.Ready))
	gauge(jobsGauge, leased, string(protocol.Leased))
	gauge(expiredGauge, expired)
	if lag := health.Durability.Lag; lag != nil {
		gauge(lagGauge, *lag)
	}
}
