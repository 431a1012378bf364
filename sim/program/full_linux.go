package program

import (
	"net/http"

	"golang.org/x/sys/unix"

	"bridgecheck/model/protocol"
)

// fillDisk posts a job while each write of the server to a file fails. It must not be acknowledged, and the server must go on.
func (r *run) fillDisk(a *action) {
	require(r.server != nil && protocol.Find(r.now.Jobs, a.operand) == nil && a.operand != "")
	job, server := protocol.Enqueue{ID: a.operand, Op: protocol.OpBrain, Payload: payloadOf("status")}, r.server.command.Process.Pid
	var usual unix.Rlimit
	require(unix.Prlimit(server, unix.RLIMIT_FSIZE, nil, &usual) == nil) // A sandbox may forbid it.
	check(unix.Prlimit(server, unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 0, Max: usual.Max}, nil))
	got := r.send("POST /jobs", r.server.token, encode(job))
	check(unix.Prlimit(server, unix.RLIMIT_FSIZE, &usual, nil))
	r.expectStatus(got, http.StatusInternalServerError)
	r.settle()
	r.expectNoChange()
	r.enqueue(job, encode(job))
}
