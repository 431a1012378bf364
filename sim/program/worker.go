package program

import (
	"fmt"
	"net/http"
	"os"
	"strings"

	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

// work starts a remote worker, which runs until the server stops.
func (r *run) work(a *action) {
	require(r.server != nil && r.worker == nil)
	for name, text := range texts {
		r.write(name, text)
	}
	r.write("outside.txt", "not served")
	r.remove(escapingLink, innerLink)
	check(os.Symlink("../JOIN_PROTOCOL.md", r.path(innerLink)))
	check(os.Symlink("../../outside.txt", r.path(escapingLink)))
	id := fmt.Sprint("host é ", len(r.Steps))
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

const escapingLink, innerLink = "/brain/artifacts/link", "/brain/artifacts/inner"
