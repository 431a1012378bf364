package program

import (
	"maps"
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
		check(errBroken)
	}
	if s.token = givenToken; !s.tokenInEnv {
		s.token = strings.TrimSpace(r.content(tokenFile))
	}
	r.judgeFiles(s.process)
	r.expectArrival("the address in "+urlFile, s.url, strings.TrimSpace(r.content(urlFile)))
	switch first := r.server; {
	case a.has("second"):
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
			return slices.ContainsFunc(r.now.Workers, func(w protocol.Worker) bool { return w.Writer == protocol.ValNative && clock()-w.PolledAt < 30 })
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
	outcome.JSON, outcome.Stdout = outcome.JSON && want != commandline.OK, strings.TrimSpace(outcome.Stdout) // It has only a log.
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

// work starts a remote worker, which runs until the server stops.
func (r *run) work(a *action) {
	require(r.server != nil && r.worker == nil)
	for name, text := range texts {
		r.write(name, text)
	}
	r.write("outside.txt", "not served")
	r.remove(escapingLink)
	check(os.Symlink("../../outside.txt", r.path(escapingLink)))
	id := "host é " + string(rune('a'+len(r.Steps)))
	token := map[string]string{"": workerToken, "wrong": r.server.token}[a.option("token")]
	p := r.launch(a, invocation{args: []string{"worker", "--id", id, "--brain", r.path(brainFolder), "--interval", "4ms"}, env: []string{"BRIDGE_WORKER_TOKEN=" + token}})
	var polled []string
	r.await(func() bool {
		r.settle()
		for _, worker := range r.now.Workers {
			if protocol.Find(r.before.Workers, worker.ID) == nil && !strings.Contains(worker.ID, "+") {
				polled = []string{worker.ID, string(worker.Writer)}
			}
		}
		return polled != nil || p.hasEnded()
	})
	switch {
	case polled != nil:
		r.worker = p
		r.judge(commandline.Access{Shut: !r.server.workers, Carried: token == workerToken, Status: http.StatusOK})
		r.expectArrival("the worker", []string{id, string(protocol.HostBridge)}, polled)
		r.settle()
	case token == "":
		r.expectRefusal(r.wait(p), commandline.Usage)
	case token != workerToken || !r.server.workers:
		r.expectRefusal(r.wait(p), commandline.Error)
	default:
		r.expect(r.wait(p), commandline.OK, nil)
	}
}

const escapingLink = "/brain/artifacts/link"

// displace takes a file from under a server, which must halt and save its rows. The run goes on with what was saved.
func (r *run) displace(a *action) {
	require(r.server != nil && !r.server.awaitsJob)
	r.stopWorker()
	r.database.close()
	const intruder = "intruder.db"
	r.put(intruder, "stranger")
	how, content := a.option("how"), r.content(intruder)
	switch how {
	case "rename":
		check(os.Rename(r.path(databaseFile), r.path("renamed.db")))
	case "replace":
		check(os.Rename(r.path(intruder), r.path(databaseFile)))
	case "overwrite":
		content += strings.Repeat("\x00", 1<<20) // An overwrite is promised to be seen only if it changes the size or the start.
		file := must(os.OpenFile(r.path(databaseFile), os.O_WRONLY, 0))
		defer file.Close()
		must(file.WriteString(content))
	case "wal", "shm":
		r.remove(databaseFile + "-" + how)
	default:
		r.remove(databaseFile)
	}
	r.expectStatus(r.send("POST /jobs", r.server.token, bodies["POST /jobs"]), http.StatusServiceUnavailable)
	r.expectStatus(r.send("GET /health", "", ""), http.StatusServiceUnavailable)
	r.server.own = append(r.server.own, databaseFile+".rescued-*")
	r.shutDown(r.server, false, commandline.Error)
	r.server = nil

	switch how {
	case "replace", "overwrite":
		r.expectArrival("the size of the file that took the database's name, and whether it is the same", []any{len(content), true, false},
			[]any{len(r.content(databaseFile)), r.content(databaseFile) == content, r.exists(databaseFile + "-wal")})
	case "wal", "shm":
		r.judge(commandline.Survival{In: "the database", Stored: r.before.tables, Found: r.readFile(databaseFile).tables})
	}
	r.remove(databaseFile, databaseFile+"-wal", databaseFile+"-shm")
	for name := range maps.Keys(r.files()) {
		if strings.HasPrefix(name, databaseFile+".rescued-") && !strings.HasSuffix(name, ".log") {
			check(os.Rename(r.path(name), r.path(databaseFile)))
		}
	}
	if r.settle(); how == "overwrite" { // Nothing could be saved.
		r.before = snapshot{}
	}
	r.judge(commandline.Survival{In: "the rescued copy", Stored: r.before.tables, Found: r.now.tables})
}
