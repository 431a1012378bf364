package program

import (
	"net/http"
	"strconv"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

// metrics returns the value of each series.
func (r *run) metrics() map[string]float64 {
	got, series := r.send("GET /metrics", r.server.token, ""), map[string]float64{}
	for line := range strings.Lines(got.body) {
		if at := strings.LastIndexByte(line, ' '); strings.HasPrefix(line, "bridge_") && at > 0 {
			series[line[:at]], _ = strconv.ParseFloat(strings.TrimSpace(line[at:]), 64) // What is no number reads as zero, and then differs.
		}
	}
	return series
}

// waitingRequests reads that gauge and leaves no trace in the run, since how often it is asked depends on speed.
func (r *run) waitingRequests() float64 {
	defer func(reply string) { r.reply = reply }(r.reply)
	return r.metrics()["bridge_waiting_requests"]
}

// expectCounted requires that each of the counters has risen by one.
func (r *run) expectCounted(before map[string]float64, counters ...string) {
	want := fields{}
	for _, counter := range counters {
		want[counter] = before[counter] + 1
	}
	r.judge(commandline.Report{Body: encode(r.metrics()), Want: want})
}

// gauges returns what the rows say of each gauge.
func gauges(state *protocol.State, now protocol.Time) fields {
	health := model.Health(state, now)
	counts := map[string]int{}
	for _, job := range state.Jobs {
		counts[string(job.State)]++
	}
	for _, task := range state.Tasks {
		if task.State == protocol.TaskLeased && task.ExpiresAt <= now {
			counts["expired"]++
		}
	}
	counts[string(health.ExecutorState)]++
	return fields{
		"bridge_executor_healthy": counts[string(protocol.Healthy)], "bridge_expired_task_leases": counts["expired"],
		`bridge_jobs{state="READY"}`: counts[string(protocol.Ready)], `bridge_jobs{state="LEASED"}`: counts[string(protocol.Leased)],
		"bridge_generation": len(state.Events), "bridge_authority_epoch": state.Epoch,
		"bridge_replica_lag_generations": health.Durability.Lag, "bridge_waiting_requests": 0,
	}
}

// scrape reads all that a server reports of itself.
func (r *run) scrape(*action) {
	require(r.server != nil)
	var got response
	var metrics map[string]float64
	want := atOneTime(r, gauges, func() { metrics = r.metrics() })
	r.judge(commandline.Report{Body: encode(metrics), Want: want})

	health, status := atOneTime(r, model.Health, func() { got = r.send("GET /health", "", "") }), http.StatusOK
	if health.ExecutorState != protocol.Healthy {
		status = http.StatusServiceUnavailable
	}
	r.expectStatus(got, status)
	r.judge(commandline.Report{Body: got.body, Want: health})

	fabric := atOneTime(r, model.Fabric, func() { got = r.send("GET /fabric", r.server.token, "") })
	r.judge(commandline.Report{Body: got.body, Want: fabric})

	r.expectStatus(r.send("GET /jobs/missing?wait=60", r.server.token, ""), http.StatusNotFound)
	r.expectCounted(metrics, `bridge_http_requests_total{route="GET /jobs/{id...}",status="404"}`, `bridge_http_request_seconds_count{route="GET /fabric"}`)
	r.settle()
	r.expectNoChange()
}
