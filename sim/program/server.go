package program

import (
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"time"

	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

const (
	givenToken  = "Client-Token-Of-This-Run"
	workerToken = "Worker-Token-Of-This-Run"
	tokenFile   = databaseFile + ".token"
	urlFile     = databaseFile + ".url"
)

// server is a bridge serve that is listening.
type server struct {
	*process
	url, token string
	transport  *http.Transport
	executor   bool
	tokenInEnv bool
	workers    bool // Whether its worker routes are open.
	awaitsJob  bool // Whether it has given out a lease that will get no result, for which a graceful stop would wait.
}

var loggedURL = regexp.MustCompile(`url"?[=:]"?(http://127\.0\.0\.1:\d+)\D`)

// listening waits until a server names its address, or else has ended.
func (r *run) listening(p *process) (url string) {
	r.await(func() bool {
		ended := p.hasEnded()
		if match := loggedURL.FindStringSubmatch(p.stderr.String()); match != nil {
			url = match[1]
		}
		return ended || url != ""
	})
	return url
}

// serve starts a server. If one is running, the new one takes over, or with the option second it comes and goes.
func (r *run) serve(a *action) {
	require(r.worker == nil && (r.server != nil || !a.has("second")))
	s := &server{
		executor: !a.has("executor") && !a.has("second"), tokenInEnv: a.has("token"), workers: !a.has("workers"),
		transport: &http.Transport{ExpectContinueTimeout: 2 * patience, ResponseHeaderTimeout: 2 * patience},
	}
	call := invocation{args: []string{"serve", "--log-level", "debug"}, env: []string{"BRIDGE_TOKEN="}, own: []string{urlFile, databaseFile + ".executor.lock"}}
	if !s.executor {
		call.args = append(call.args, "--no-executor")
	}
	if s.workers {
		call.env = append(call.env, "BRIDGE_WORKER_TOKEN="+workerToken+"\n")
	}
	if s.tokenInEnv {
		call.env = append(call.env, "BRIDGE_TOKEN= "+givenToken)
	} else if !r.exists(tokenFile) {
		call.own = append(call.own, tokenFile)
	}
	if a.has("early") && r.server == nil && !s.tokenInEnv {
		defer r.comeEarly(a)()
	}
	s.process = r.launch(a, call)
	if s.url = r.listening(s.process); s.url == "" {
		r.expect(r.wait(s.process), commandline.OK, nil)
		r.expectArrival("the address that the server logs", "a URL", s.url)
		check(errBroken)
	}
	if s.token = givenToken; !s.tokenInEnv {
		s.token = strings.TrimSpace(r.content(tokenFile))
	}
	r.judgeFiles(s.process)
	r.expectArrival("the address in "+urlFile, s.url, strings.TrimSpace(r.content(urlFile)))
	switch first := r.server; {
	case a.has("second"):
		s.own = append(s.own, urlFile+".*") // The first server may be writing its address again just then.
		r.shutDown(s, a.option("second") == "kill", commandline.OK)
		r.await(func() bool { return strings.TrimSpace(r.content(urlFile)) == first.url })
	case first != nil:
		r.server = s
		r.shutDown(first, false, commandline.OK)
		r.expectArrival("the address in "+urlFile, s.url, strings.TrimSpace(r.content(urlFile)))
	default:
		r.server = s
	}
	if r.settle(); r.server.executor { // The first poll may come late, and health depends on it.
		r.await(func() bool {
			r.settle()
			return slices.ContainsFunc(r.now.Workers, func(w protocol.Worker) bool {
				return w.Writer == protocol.ValNative && w.PolledAt >= protocol.Time(r.began.Unix()) && w.PolledAt <= clock()
			})
		})
	}
}

// comeEarly starts a command before its server, and returns the function that judges it. The command must wait,
// and not use the address of a server that was killed. The harness holds that port, so that no stranger can have it.
func (r *run) comeEarly(a *action) (judge func()) {
	reserved := &http.Server{Handler: http.NotFoundHandler()}
	if r.exists(urlFile) {
		listener, err := net.Listen("tcp", strings.TrimPrefix(strings.TrimSpace(r.content(urlFile)), "http://"))
		if err != nil {
			check(errSlow) // Another program was quicker.
		}
		go func() { _ = reserved.Serve(listener) }()
	}
	began, p := time.Now(), r.launch(a, invocation{args: []string{"fabric"}, own: []string{databaseFile + ".*"}})
	return func() {
		defer reserved.Close()
		if r.server == nil || r.spoiled {
			return
		}
		outcome := r.wait(p)
		if outcome.Bare = true; time.Since(began) > 3*time.Second { // It waits no longer for a server.
			check(errSlow)
		}
		r.expect(outcome, commandline.OK, nil)
	}
}

// signal ends a process that serves or works, and judges its exit.
func (r *run) signal(p *process, want commandline.Exit) {
	p.folder = r.files()
	_ = p.command.Process.Signal([]os.Signal{syscall.SIGTERM, os.Interrupt}[len(r.Steps)%2]) // If it has ended, its exit code will say so.
	outcome := r.wait(p)
	if outcome.Exit == commandline.OK { // It has written only a log.
		outcome.JSON, outcome.Stderr = false, ""
	}
	r.expect(outcome, want, nil)
}

func (r *run) shutDown(s *server, kill bool, want commandline.Exit) {
	s.transport.CloseIdleConnections()
	if s.own = slices.DeleteFunc(s.own, func(name string) bool { return name == tokenFile }); kill || s.awaitsJob {
		s.kill()
		r.judge(commandline.Exposure{Output: s.stderr.String(), Tokens: []string{s.token, workerToken}})
		return
	}
	r.signal(s.process, want)
}

func (r *run) stopWorker() {
	if r.worker != nil {
		r.signal(r.worker, commandline.OK)
		r.worker = nil
	}
}

func (r *run) stop(a *action) {
	require(r.server != nil)
	r.stopWorker()
	r.database.close()
	r.shutDown(r.server, a.has("how"), commandline.OK)
	r.server = nil
	r.settle()
	r.expectNoChange()
}
