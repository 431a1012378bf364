package server

import (
	"cmp"
	_ "embed"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/impl/wire"
	"bridgecheck/model/protocol"
)

//go:embed openapi.json
var openAPI []byte

func (s *Server) routes(workerToken string) http.Handler {
	client, worker := bearer(s.Token, "BRIDGE_TOKEN"), bearer(workerToken, "BRIDGE_WORKER_TOKEN")
	mux := http.NewServeMux()
	route := func(pattern string, allow guard, handle handler) {
		mux.Handle(pattern, s.serve(pattern, allow, handle))
	}
	route("GET /health", anyone, s.health)
	route("GET /openapi.json", anyone, describe)
	route("POST /jobs", client, s.enqueue)
	route("GET /jobs/{id...}", client, s.job)
	route("PUT /heartbeats/{instance...}", client, s.beat)
	route("GET /fabric", client, s.fabric)
	route("GET /metrics", client, s.metrics.serve)
	route("POST /poll", worker, s.poll)
	route("POST /execute", worker, s.execute)
	route("POST /result", worker, s.result)
	return mux
}

// done is the body of a reply that has nothing more to say.
type done struct {
	Outcome protocol.Outcome `json:"outcome"`
}

// respond replies with the result of an operation, unless it failed.
func respond[Body any](w http.ResponseWriter, status int, body Body, err error) (int, error) {
	if err != nil {
		return 0, err
	}
	return reply(w, status, body), nil
}

func describe(w http.ResponseWriter, _ *http.Request) (int, error) {
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(openAPI)
	return http.StatusOK, nil
}

func (s *Server) health(w http.ResponseWriter, _ *http.Request) (int, error) {
	health, err := s.bridge.Health()
	if health.ExecutorState != protocol.Healthy {
		return respond(w, http.StatusServiceUnavailable, health, err)
	}
	return respond(w, http.StatusOK, health, err)
}

// newJob is protocol.Enqueue in types that tell a missing or null member from a zero.
type newJob struct {
	ID       string         `json:"id"`
	Priority jsontext.Value `json:"priority"`
	Op       *string        `json:"op"`
	Payload  *string        `json:"payload_json"`
}

func (s *Server) enqueue(w http.ResponseWriter, r *http.Request) (int, error) {
	job, err := decode[newJob](w, r, maxBodyBytes)
	if err != nil {
		return 0, err
	}
	if job.Priority == nil || job.Op == nil || job.Payload == nil {
		return 0, invalid("a job needs id, priority, op and payload_json")
	}
	// As in SQLite, a number that is too large is an infinity.
	priority, err := strconv.ParseFloat(string(job.Priority), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return 0, invalid("the priority must be a number")
	}
	err = s.bridge.Enqueue(protocol.Enqueue{ID: job.ID, Priority: protocol.Priority(priority), Op: *job.Op, Payload: *job.Payload})
	if err == nil {
		signal(s.wake)
	}
	return respond(w, http.StatusCreated, done{protocol.OK}, err)
}

func (s *Server) job(w http.ResponseWriter, r *http.Request) (int, error) {
	var seconds float64
	if text := r.URL.Query().Get("wait"); text != "" {
		var err error
		if seconds, err = strconv.ParseFloat(text, 64); err != nil || !(seconds >= 0) {
			return 0, invalid("wait must be a number of seconds, not %.40q", text)
		}
	}
	wait := time.Duration(min(seconds, wire.MaxWaitSeconds) * float64(time.Second))
	view, err := s.await(r.Context(), r.PathValue("id"), wait)
	return respond(w, http.StatusOK, view, err)
}

func (s *Server) beat(w http.ResponseWriter, r *http.Request) (int, error) {
	beat, err := decode[protocol.Beat](w, r, maxBodyBytes)
	if err != nil {
		return 0, err
	}
	instance := r.PathValue("instance")
	if beat.Instance != "" && beat.Instance != instance {
		return 0, invalid("instance_id differs from the instance in the path")
	}
	beat.Instance, beat.State = instance, cmp.Or(beat.State, protocol.Running)
	return respond(w, http.StatusOK, done{protocol.OK}, s.bridge.Beat(beat))
}

func (s *Server) fabric(w http.ResponseWriter, _ *http.Request) (int, error) {
	fabric, err := s.bridge.Fabric()
	return respond(w, http.StatusOK, fabric, err)
}

func (s *Server) poll(w http.ResponseWriter, r *http.Request) (int, error) {
	poll, err := decode[protocol.Poll](w, r, maxBodyBytes)
	if err != nil {
		return 0, err
	}
	polled, err := s.remote.grant(func() (protocol.Polled, error) { return queue{s}.Poll(r.Context(), poll) })
	return respond(w, http.StatusOK, polled, err)
}

func (s *Server) execute(w http.ResponseWriter, r *http.Request) (int, error) {
	body, err := decode[wire.Execute](w, r, maxBodyBytes)
	if err != nil {
		return 0, err
	}
	receipt, err := queue{s}.Execute(r.Context(), body.Lease.Fence)
	return respond(w, http.StatusOK, receipt, err)
}

func (s *Server) result(w http.ResponseWriter, r *http.Request) (int, error) {
	// A result past its own limit must get in too, so that it ends its job (L4).
	body, err := decode[wire.Result](w, r, wire.MaxBodyBytes)
	if err != nil {
		return 0, err
	}
	finish := protocol.Finish{Fence: body.Lease.Fence, State: body.State}
	if body.State != protocol.Failed {
		finish.Result = protocol.Text(body.Body)
	} else if json.Unmarshal(body.Body, &finish.Failure) != nil { // Other members may stand beside the two: it may be a whole receipt (L6).
		return 0, invalid(`the body of a FAILED result must be like {"code": "...", "message": "..."}`)
	}
	err = queue{s}.Finish(r.Context(), finish)
	if refusal, ok := errors.AsType[*protocol.Refusal](err); err == nil || ok && refusal.Outcome == protocol.Refused {
		s.remote.release(finish.Fence)
	}
	return respond(w, http.StatusOK, done{protocol.OK}, err)
}
