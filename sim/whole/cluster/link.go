package cluster

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"bridgecheck/impl/client"
	"bridgecheck/model/protocol"
	"bridgecheck/properties"
	"bridgecheck/properties/service"
	"bridgecheck/scenarios"
	"bridgecheck/sim/lockstep"
)

// link is the real HTTP client of a process, and notes all that it sends and sees.
// A pause or a crash may strike before each call, and after its reply.
type link struct {
	*process
	server string
	http   *client.HTTP
	status int
	calls  []properties.Call // Those of a command. A worker's are judged as the store ran them.
}

const defaultServer = "s1"

func (p *process) link(via, token string) *link {
	l := &link{process: p, server: cmp.Or(via, defaultServer), http: client.NewHTTP("http://bridge", token)}
	web := l.http.RoundTripper.(*http.Transport)
	web.Proxy, web.DialContext = nil, func(context.Context, string, string) (net.Conn, error) { return p.s.network.Dial(p.Process, l.server) }
	l.http.RoundTripper = noting{web, &l.status}
	return l
}

// noting keeps the status of the latest response, whatever the client makes of it.
type noting struct {
	http.RoundTripper
	status *int
}

func (n noting) RoundTrip(request *http.Request) (*http.Response, error) {
	*n.status = 0
	response, err := n.RoundTripper.RoundTrip(request)
	if err == nil {
		*n.status = response.StatusCode
	}
	return response, err
}

// call sends a request that stands for one operation or more. Before it returns, send sets the reply to each, unless that is lost.
func (l *link) call(ctx context.Context, send func(replies []*protocol.Reply) error, ops ...protocol.Op) error {
	if l.pass(time.Microsecond) != nil || l.crashes(scenarios.CrashBefore) {
		return errGone
	}
	calls, replies := make([]*service.Call, len(ops)), make([]*protocol.Reply, len(ops))
	for i, op := range ops {
		calls[i], replies[i] = &service.Call{Caller: l.Name, Op: op}, &protocol.Reply{}
		if server := l.s.alive(l.server); server != nil {
			calls[i].Server = &server.judged
		}
		l.s.history.Send(calls[i], time.Now())
	}
	err := send(replies)
	for i, call := range calls {
		l.ended(ctx, call, replies[i], err, i > 0 && err != nil)
	}
	if l.crashes(scenarios.CrashAfter) || l.pass(time.Microsecond) != nil {
		return errGone
	}
	return err
}

var errNoBody = errors.New("the reply has no job")

// ended tells the history of one operation. One that is moot would have followed another of the same request, which failed.
func (l *link) ended(ctx context.Context, call *service.Call, seen *protocol.Reply, err error, moot bool) {
	s := l.s
	if moot || l.Crashed() || s.run.Over() {
		s.history.Abandoned(call)
		return
	}
	var reply protocol.Reply
	if seen == nil {
		err = errNoBody
	} else {
		reply, err = lockstep.Answer(*seen, err)
	}
	s.noteDelays()
	s.run.Hash(l.Name, string(reply.Outcome))
	made := properties.Call{Op: call.Op, At: now()}
	if err == nil {
		made.Reply = &reply
		s.count(answered)
		s.history.Answered(call, &reply, time.Now())
	} else {
		l.failed(ctx, call, err)
	}
	if !l.isLasting() {
		l.calls = append(l.calls, made)
	}
}

func (l *link) failed(ctx context.Context, call *service.Call, err error) {
	s := l.s
	if s.count(unanswered); ctx.Err() != nil {
		s.history.Abandoned(call)
	} else {
		s.history.Unanswered(call, err, time.Now())
	}
	if l.isLasting() { // A worker that cannot reach its server keeps no promise.
		s.history.Failed(time.Now())
	}
	if call.Op.Verb() != "poll" {
		s.note(l.Name, "gets no answer to "+call.Op.Verb(), "")
	}
}

func (l *link) Poll(ctx context.Context, op protocol.Poll) (polled protocol.Polled, err error) {
	err = l.call(ctx, func(r []*protocol.Reply) (err error) {
		polled, err = l.http.Poll(ctx, op)
		r[0].Polled = polled
		return err
	}, &op)
	return polled, err
}

func (l *link) Execute(ctx context.Context, fence protocol.Fence) (receipt protocol.Receipt, err error) {
	err = l.call(ctx, func(r []*protocol.Reply) (err error) {
		receipt, err = l.http.Execute(ctx, fence)
		r[0].Receipt = &receipt
		return err
	}, &protocol.Execute{Fence: fence})
	return receipt, err
}

func (l *link) Finish(ctx context.Context, op protocol.Finish) error {
	return l.call(ctx, func([]*protocol.Reply) error { return l.http.Finish(ctx, op) }, &op)
}

func (l *link) Beat(ctx context.Context, op protocol.Beat) error {
	return l.call(ctx, func([]*protocol.Reply) error { return l.http.Beat(ctx, op) }, &op)
}

func (l *link) Enqueue(ctx context.Context, op protocol.Enqueue) error {
	return l.call(ctx, func([]*protocol.Reply) error { return l.http.Enqueue(ctx, op) }, &op)
}

func (l *link) Health(ctx context.Context) (health protocol.Health, err error) {
	err = l.call(ctx, func(r []*protocol.Reply) (err error) {
		health, err = l.http.Health(ctx)
		r[0].Health = &health
		return err
	}, &protocol.ReadHealth{})
	return health, err
}

func (l *link) Fabric(ctx context.Context) (fabric protocol.Fabric, err error) {
	err = l.call(ctx, func(r []*protocol.Reply) (err error) {
		fabric, err = l.http.Fabric(ctx)
		r[0].Fabric = &fabric
		return err
	}, &protocol.ReadFabric{})
	return fabric, err
}

// Submit is an insert and a read in one request.
func (l *link) Submit(ctx context.Context, op protocol.Enqueue, wait time.Duration) (job protocol.JobView, err error) {
	var told error
	err = l.call(ctx, func(r []*protocol.Reply) error {
		if job, told = l.http.Submit(ctx, op, wait); job.ID == "" {
			r[1] = nil
		} else {
			*r[1] = lockstep.JobReply(job)
		}
		if l.status == http.StatusCreated { // That acknowledges the insert, even if the body is then lost.
			return nil
		}
		return told
	}, &op, &protocol.ReadJob{ID: op.ID})
	return job, cmp.Or(err, told)
}

func (l *link) Job(ctx context.Context, id string, wait time.Duration) (job protocol.JobView, err error) {
	err = l.call(ctx, func(r []*protocol.Reply) (err error) {
		job, err = l.http.Job(ctx, id, wait)
		*r[0] = lockstep.JobReply(job)
		return err
	}, &protocol.ReadJob{ID: id})
	return job, err
}
