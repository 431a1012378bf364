package program

import (
	"net"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"bridgecheck/impl/store"
	"bridgecheck/properties/commandline"
)

// refuses runs a command that must fail. A server that starts all the same is stopped, and so exits as ok.
func (r *run) refuses(a *action, call invocation, want commandline.Exit) {
	p := r.launch(a, call)
	if slices.Contains(call.args, "serve") && r.listening(p) != "" {
		_ = p.command.Process.Signal(os.Interrupt) // If it has ended, its exit code will say so.
	}
	outcome := r.wait(p)
	r.settle()
	r.expectRefusal(outcome, want)
}

// misuse runs a command line that bridge itself must turn down.
func (r *run) misuse(a *action) {
	// Only these are known to be bad, and any other might name a file or a host outside the run.
	require(r.server != nil && slices.Contains(badUsage, strings.Join(a.words, " ")))
	r.refuses(a, invocation{args: a.words}, commandline.Usage)
}

var badUsage = []string{
	"submit --timeout 0 status", "submit --timeout 121 status", "submit --priority NaN status", "submit --wait -1 status", "submit",
	"join --workstream w --lease-seconds 0", "join", "finish task", "job", "health --url localhost", "fabric --no-such-flag", "boot",
	"set-writer nobody --accept-lag", "qualify checkpoint", "qualify boot --evidence e", "qualify checkpoint --evidence=", "replica make",
}

var mistakes = []string{"same-tokens", "same-as-file", "readable-token", "wrong-token", "no-brain-folder", "not-loopback", "redirect"}

// misconfigure runs a command whose tokens or files are not as they must be.
func (r *run) misconfigure(a *action) {
	require(r.server != nil)
	serve := []string{"serve", "--no-executor"}
	switch a.operand {
	case "same-tokens":
		r.refuses(a, invocation{args: serve, env: []string{"BRIDGE_TOKEN=" + givenToken, "BRIDGE_WORKER_TOKEN=" + givenToken}}, commandline.Error)
	case "same-as-file":
		require(r.exists(tokenFile))
		r.refuses(a, invocation{args: serve, env: []string{"BRIDGE_TOKEN=", "BRIDGE_WORKER_TOKEN=" + r.content(tokenFile)}}, commandline.Error)
	case "readable-token":
		require(r.exists(tokenFile))
		check(os.Chmod(r.path(tokenFile), []os.FileMode{0o640, 0o604}[len(r.Steps)%2]))
		r.refuses(a, invocation{args: serve, env: []string{"BRIDGE_TOKEN="}}, commandline.Error)
		check(os.Chmod(r.path(tokenFile), 0o600))
	case "wrong-token":
		r.refuses(a, invocation{args: []string{"submit", "status"}, env: []string{"BRIDGE_TOKEN=" + workerToken}}, commandline.Error)
	case "no-brain-folder":
		r.refuses(a, invocation{args: []string{"worker", "--brain", "missing"}, env: []string{"BRIDGE_WORKER_TOKEN=wrong"}}, commandline.Error)
	case "not-loopback": // This address leads to the run's own server too, but the token file is only for loopback.
		url := strings.Replace(r.server.url, "127.0.0.1", "0.0.0.0", 1)
		r.refuses(a, invocation{args: []string{"fabric", "--url", url}, env: []string{"BRIDGE_TOKEN="}}, commandline.Error)
	case "redirect":
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		redirector := &http.Server{Handler: http.RedirectHandler(r.server.url+"/fabric", http.StatusTemporaryRedirect)}
		defer redirector.Close()
		go func() { _ = redirector.Serve(listener) }()
		r.refuses(a, invocation{args: []string{"fabric", "--url", "http://" + listener.Addr().String()}}, commandline.Error)
	default:
		require(false)
	}
}

// openOther names a file that is no database of this bridge's. The command must fail, and leave it as it is.
func (r *run) openOther(a *action) {
	const name, copied = "other.db", "other-copy.db"
	call, want := invocation{args: []string{"raise-transport"}, own: []string{name + ".lock"}}, commandline.Error
	readable := a.operand == "newer" || strings.HasPrefix(a.operand, "foreign")
	switch a.option("with") {
	case "serve":
		require(readable || a.operand == "garbage" || a.operand == "dangling")
		call.args = []string{"serve"}
	case "restore":
		require(readable)
		r.put(copied, "released")
		call.args, want = []string{"replica", "restore", copied}, commandline.Refused
	default:
		require(readable || a.operand == "garbage" || a.operand == "nothing")
	}
	if r.put(name, a.operand); a.operand == "dangling" {
		check(os.Symlink("unmounted.db", r.path(name)))
	}
	call.env = []string{"BRIDGE_DB=" + name}
	r.refuses(a, call, want)
}

// openTogether has two commands find a store of an older schema while its write lock is held, so that both set out to migrate it.
func (r *run) openTogether(a *action) {
	const name = "older.db"
	r.put(name, "released")
	holder := must(connect(r.path(name), "mode=rw"))
	defer holder.close()
	check(holder.conn.Exec("PRAGMA journal_mode = WAL; BEGIN IMMEDIATE"))
	call := invocation{args: []string{"raise-transport"}, env: []string{"BRIDGE_DB=" + name}, own: []string{name + "*"}}
	both := []*process{r.launch(a, call), r.launch(a, call)}
	time.Sleep(50 * time.Millisecond) // If that is too short, they only fail to meet.
	check(holder.conn.Exec("ROLLBACK"))
	for _, p := range both {
		r.expect(r.wait(p), commandline.OK, nil)
	}
}

// settings asks a new store how it commits. Only a connection can tell, so this runs the store that the harness links.
func (r *run) settings(*action) {
	const name = "settings.db"
	defer r.remove(name)
	file := must(store.Open(r.path(name)))
	defer file.Close()
	var seen commandline.Syncing
	check(file.Write(func(tx *store.Tx) error {
		seen.Journal = tx.Row("PRAGMA journal_mode").Text(0)
		seen.Synchronous, seen.FullSync = tx.Row("PRAGMA synchronous").Int(0), tx.Row("PRAGMA fullfsync").Int(0)
		return nil
	}))
	r.judge(seen)
}
