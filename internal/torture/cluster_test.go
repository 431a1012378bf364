//go:build linux

package torture

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	_ "bridgecheck/impl/server" // So that a change to it voids a cached pass.
	"bridgecheck/impl/sqlite"
	"bridgecheck/model/protocol"
)

const (
	clientToken, workerToken = "torture-client", "torture-worker"
	patience                 = time.Minute // For what takes milliseconds on an idle machine.
)

var buildFolder string

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "writer" {
		panic(runWriter(os.Args[2]))
	}
	var err error
	if buildFolder, err = os.MkdirTemp("", "torture"); err != nil {
		panic(err)
	}
	defer os.RemoveAll(buildFolder)
	m.Run()
}

var buildBridge = sync.OnceValues(func() (string, error) {
	const source = "../../cmd/bridge"
	if _, err := os.ReadDir(source); err != nil { // The test cache watches what a test reads.
		return "", err
	}
	program := filepath.Join(buildFolder, "bridge")
	if output, err := exec.Command("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", program, source).CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return program, nil
})

// process is one `bridge serve`, or the plain-SQL writer.
type process struct {
	url     string
	cmd     *exec.Cmd
	leading atomic.Bool // Whether it has said that it runs the executor.
	doomed  atomic.Bool // Set just before the kill. Until then, no call to it may fail.
	gone    chan struct{}
}

// launch starts a process. The caller must call its wait.
func launch(t testing.TB, cmd *exec.Cmd) *process {
	p := &process{cmd: cmd, gone: make(chan struct{})}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // Even a test that times out leaves no process.
	must(t, cmd.Start())
	t.Cleanup(p.kill)
	return p
}

// wait fails the test on an exit that nobody asked for.
func (p *process) wait(t testing.TB) {
	defer close(p.gone)
	if err := p.cmd.Wait(); !p.doomed.Load() {
		t.Errorf("%v ended by itself: %v", p.cmd.Args, err)
	}
}

// serve returns once the server listens. An error in its log fails the test.
func serve(t testing.TB, db string, flags ...string) *process {
	program, err := buildBridge()
	must(t, err)
	cmd := exec.Command(program, append([]string{"serve", "--json", "--db", db, "--listen", "127.0.0.1:0"}, flags...)...)
	cmd.Env = []string{"BRIDGE_TOKEN=" + clientToken, "BRIDGE_WORKER_TOKEN=" + workerToken}
	log, err := cmd.StderrPipe()
	must(t, err)
	p := launch(t, cmd)

	listening := make(chan string, 1)
	go func() {
		defer p.wait(t)
		for lines := bufio.NewScanner(log); lines.Scan(); {
			var entry struct{ Level, Msg, URL string }
			switch err := json.Unmarshal(lines.Bytes(), &entry); {
			case err != nil || entry.Level == "ERROR":
				t.Errorf("a server said: %s", lines.Text())
			case entry.Msg == "listening":
				listening <- entry.URL
			case entry.Msg == "running the executor":
				p.leading.Store(true)
			}
		}
	}()
	select {
	case p.url = <-listening:
	case <-p.gone:
		t.FailNow()
	case <-time.After(patience):
		t.Fatal("a server did not start")
	}
	return p
}

// kill is kill -9.
func (p *process) kill() {
	p.doomed.Store(true)
	_ = p.cmd.Process.Kill() // It fails only for a process that has ended.
	<-p.gone
}

// connect opens a file as any other program would, with none of the bridge's settings.
func connect(db string) (*sqlite.Conn, error) {
	conn, err := sqlite.Open(db)
	if err != nil {
		return nil, err
	}
	return conn, conn.Exec(fmt.Sprint("PRAGMA busy_timeout = ", patience.Milliseconds()))
}

func inspectFile(t *testing.T, db string) *protocol.State {
	conn, err := connect(db)
	must(t, err)
	defer conn.Close()
	s, err := inspect(conn)
	must(t, err)
	return s
}
