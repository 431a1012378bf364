package server

import (
	"cmp"
	"context"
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
	places := make(chan struct{}, s.limits.ClientRequests)
	clientRoute := func(pattern string, handle handler) { route(pattern, client, limited(places, s.kept(handle))) }
	route("GET /health", anyone, s.health)
	route("GET /openapi.json", anyone, describe)
	clientRoute("POST /jobs", s.enqueue)
	clientRoute("GET /jobs/{id...}", s.job)
	clientRoute("PUT /heartbeats/{instance...}", s.beat)
	clientRoute("GET /fabric", s.fabric)
	clientRoute("GET /metrics", s.metrics.serve)
	route("POST /poll", worker, s.kept(s.poll))
	route("POST /execute", worker, s.kept(s.execute))
	route("POST /result", worker, s.kept(s.result))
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
	enqueue := protocol.Enqueue{ID: job.ID, Priority: protocol.Priority(priority), Op: *job.Op, Payload: *job.Payload}
	if r.URL.Query().Has("wait") {
		return s.enqueueAndWait(w, r, enqueue)
	}
	return respond(w, http.StatusCreated, done{protocol.OK}, s.rounds.enqueue(context.Background(), enqueue))
}

// enqueueAndWait sends its status as soon as the job is stored, so that a client that is cut off later still knows that much.
func (s *Server) enqueueAndWait(w http.ResponseWriter, r *http.Request, job protocol.Enqueue) (int, error) {
	wait, err := waitOf(r)
	if err != nil {
		return 0, err
	}
	ended, leave := s.waiters.add(job.ID)
	defer leave()
	if err := s.rounds.enqueue(r.Context(), job); err != nil {
		return 0, err
	}
	writeStatus(w, http.StatusCreated)
	if len(ended) == 0 {
		_ = http.NewResponseController(w).Flush() // It fails only if the client has gone.
	}
	body := wire.Enqueued{Outcome: protocol.OK}
	if view, err := s.await(r.Context(), job.ID, ended, wait); err == nil { // If not, the client's own read will report the error.
		body.Job = view
	}
	writeBody(w, body)
	return http.StatusCreated, nil
}

func (s *Server) job(w http.ResponseWriter, r *http.Request) (int, error) {
	wait, err := waitOf(r)
	if err != nil {
		return 0, err
	}
	id := r.PathValue("id")
	ended, leave := s.waiters.add(id)
	defer leave()
	view, err := s.await(r.Context(), id, ended, wait)
	return respond(w, http.StatusOK, view, err)
}

func waitOf(r *http.Request) (time.Duration, error) {
	text := cmp.Or(r.URL.Query().Get("wait"), "0")
	seconds, err := strconv.ParseFloat(text, 64)
	if err != nil || !(seconds >= 0) {
		return 0, invalid("wait must be a number of seconds, not %.40q", text)
	}
	return time.Duration(min(seconds, wire.MaxWaitSeconds) * float64(time.Second)), nil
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
	polled, err := s.remote.grant(func() (protocol.Polled, error) { return s.queue().Poll(r.Context(), poll) })
	return respond(w, http.StatusOK, polled, err)
}

func (s *Server) execute(w http.ResponseWriter, r *http.Request) (int, error) {
	body, err := decode[wire.Execute](w, r, maxBodyBytes)
	if err != nil {
		return 0, err
	}
	receipt, err := s.queue().Execute(r.Context(), body.Lease.Fence)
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
	err = s.queue().Finish(r.Context(), finish)
	if refusal, ok := errors.AsType[*protocol.Refusal](err); err == nil || ok && refusal.Outcome == protocol.Refused {
		s.remote.release(finish.Fence)
	}
	return respond(w, http.StatusOK, done{protocol.OK}, err)
}
