package program

import (
	"bytes"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"bridgecheck/properties/commandline"
)

// output is what a process has written so far.
type output struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (o *output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// invocation is a command line.
type invocation struct {
	args []string
	env  []string // It overrides the usual variables.
	own  []string // Patterns of the files that it may write, besides those of the database.
}

// process is a process of bridge.
type process struct {
	invocation
	command        *exec.Cmd
	json           bool
	stdout, stderr output
	ended          chan struct{}
	folder         commandline.Folder // As it was when the process was last judged.
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

func (p *process) kill() {
	_ = p.command.Process.Kill() // It may have ended.
	<-p.ended
}

// launch starts bridge. It inherits no variable, so it cannot find a server or a database of the user's.
func (r *run) launch(a *action, call invocation) *process {
	p := &process{invocation: call, json: !a.has("text"), ended: make(chan struct{}), folder: r.files()}
	// The zone is far from UTC, and Go's own settings halve the cost of a start.
	env := []string{"BRIDGE_LISTEN=127.0.0.1:0", "TMPDIR=" + r.folder, "TZ=Asia/Kathmandu", "GOMAXPROCS=1", "GOGC=400"}
	if r.server != nil && r.server.tokenInEnv {
		env = append(env, "BRIDGE_TOKEN="+r.server.token)
	}
	var flags []string
	if p.json {
		flags = append(flags, "--json")
	}
	switch via := a.option("via"); {
	case via == "flag":
		flags, env = append(flags, "--db", "../"+databaseFile), append(env, "BRIDGE_DB=overridden.db")
	case via == "link":
		flags = append(flags, "--db="+r.path(linkFile))
	case via == "url" && r.server != nil && slices.Contains(clients, a.Verb()):
		if env = append(env, "BRIDGE_URL="+r.server.url); a.Verb() != "health" { // That needs no token.
			env = append(env, "BRIDGE_TOKEN= "+r.server.token+"\n")
		}
	case via != "":
		env = append(env, "BRIDGE_DB="+r.path(databaseFile))
	}
	p.command = exec.Command(r.Program, append(flags, call.args...)...)
	if p.command.Dir = r.folder; a.has("via") {
		p.command.Dir, env = r.path(otherFolder), append(env, "BRIDGE_SESSIONS="+r.path(sessionFolder))
	}
	p.command.Env, p.command.Stdout, p.command.Stderr = slices.Concat(env, call.env), &p.stdout, &p.stderr
	check(r.start(p.command))
	r.running, r.processes = append(r.running, p), r.processes+1
	go func() {
		_ = p.command.Wait() // The exit code says it all.
		close(p.ended)
	}()
	return p
}

// clients are the steps whose commands need only a server's address and token.
var clients = []string{"submit", "job", "health", "fabric", "read", "join", "claim", "renew", "finish", "leave", "worker"}

// bridge runs a command to its end, and then waits for the queue to come to rest.
func (r *run) bridge(a *action, call invocation) commandline.Outcome {
	outcome := r.wait(r.launch(a, call))
	r.settle()
	return outcome
}

// wait waits for the end of a process, and judges what it did to the folder.
func (r *run) wait(p *process) commandline.Outcome {
	select {
	case <-p.ended:
	case <-time.After(patience - time.Since(r.began)):
		check(errSlow)
	}
	r.judgeFiles(p)
	exit := commandline.Exit(p.command.ProcessState.ExitCode())
	r.reply = strings.TrimSpace(r.reply + " " + exit.String())
	return commandline.Outcome{Exit: exit, Stdout: p.stdout.String(), Stderr: p.stderr.String(), JSON: p.json}
}

func (r *run) judgeFiles(p *process) {
	after, tokens := r.files(), []string{givenToken, workerToken}
	if r.server != nil {
		tokens = append(tokens, r.server.token)
	}
	own := append([]string{databaseFile, databaseFile + "-wal", databaseFile + "-shm", databaseFile + ".lock"}, p.own...)
	r.judge(commandline.FileChanges{Before: p.folder, After: after, Own: own})
	r.judge(commandline.Exposure{Before: p.folder, After: after, Output: p.stdout.String() + p.stderr.String(), Tokens: tokens})
}

// expect judges how a command ended.
func (r *run) expect(outcome commandline.Outcome, want commandline.Exit, fields commandline.Fields, words ...string) {
	outcome.Want, outcome.Fields, outcome.Words = want, fields, words
	r.judge(outcome)
}

// expectRefusal judges a command that must fail, and have no effect.
func (r *run) expectRefusal(outcome commandline.Outcome, want commandline.Exit) {
	r.expect(outcome, want, nil)
	r.expectNoChange()
}

func (r *run) expectNoChange() {
	r.judge(commandline.Refusal{Before: r.before.tables, After: r.now.tables})
}

func (r *run) expectArrival(what string, sent, arrived any) {
	r.judge(commandline.Arrival{What: what, Sent: sent, Arrived: arrived})
}
