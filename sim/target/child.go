package target

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/engine"
	"bridgecheck/sim/target/sandbox"
)

// Program is how to start a target.
type Program struct {
	Args     []string
	Env      []string      // Added to the harness's own.
	Preamble []byte        // Written to it before the first message.
	Patience time.Duration // How long it may take over one line. Zero means defaultPatience.

	// Offer is what the program supports. The first Open finds that out and stores it here, so that later ones need not rehearse.
	Offer *protocol.Offer
}

// Shell returns the program that a command line names.
func Shell(command string) *Program { return &Program{Args: []string{"sh", "-c", command}} }

// defaultPatience is long, since an honest answer takes under a millisecond. The first may take four times this.
const defaultPatience = 5 * time.Second

// Broken is the error of a target that has left the protocol. Its process has been ended.
type Broken struct {
	Cause  string
	Stderr string // The tail.
	Hung   bool
}

func (b *Broken) Error() string { return "the target " + b.Cause + stderrNote(b.Stderr) }

// Fatality tells the engine what it costs to see this again.
func (b *Broken) Fatality() engine.Fatality {
	if b.Hung {
		return engine.Hung
	}
	return engine.Died
}

func stderrNote(tail string) string {
	if tail == "" {
		return ""
	}
	return "\nits stderr ends:\n" + tail
}

// child is a running target.
type child struct {
	command       *exec.Cmd
	group         *group
	stdin, stdout *os.File
	lines         *bufio.Scanner
	stderr        tail
	patience      time.Duration
	wait          wait
	answered      bool
	out           bytes.Buffer
}

// wait is the time left for an answer. It is counted in slices, of which a machine that was suspended uses up only one.
type wait struct {
	slice time.Duration
	left  int
}

const waitSlices = 10

// Read reads the target's output, until the wait is used up.
func (c *child) Read(data []byte) (int, error) {
	for {
		n, err := c.stdout.Read(data)
		if c.wait.left <= 1 || !errors.Is(err, os.ErrDeadlineExceeded) {
			return n, err
		}
		c.wait.left--
		if err := c.stdout.SetReadDeadline(time.Now().Add(c.wait.slice)); err != nil {
			return 0, err
		}
	}
}

func start(program *Program) (*child, error) {
	c := &child{command: exec.Command(program.Args[0], program.Args[1:]...), patience: cmp.Or(program.Patience, defaultPatience)}
	c.command.Env, c.command.Stderr, c.command.WaitDelay = append(os.Environ(), program.Env...), &c.stderr, time.Second
	in, stdin, inErr := os.Pipe()
	stdout, out, outErr := os.Pipe()
	defer in.Close()
	defer out.Close()
	c.command.Stdin, c.command.Stdout, c.stdin, c.stdout = in, out, stdin, stdout
	err := errors.Join(inErr, outErr)
	if err == nil {
		c.group, err = startInGroup(c.command)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("cannot start the target: %w", err), stdin.Close(), stdout.Close())
	}
	c.lines = bufio.NewScanner(c)
	c.lines.Buffer(make([]byte, 1<<16), sandbox.MaxBytes)
	c.out.Write(program.Preamble)
	return c, nil
}

// stop ends the target and all that it started.
func (c *child) stop() {
	c.group.kill()
	_ = c.command.Wait() // ProcessState says how it ended.
	_, _ = c.stdin.Close(), c.stdout.Close()
}

func (c *child) fail(format string, args ...any) *Broken {
	c.stop()
	return &Broken{Cause: fmt.Sprintf(format, args...), Stderr: c.stderr.String()}
}

// exchange writes one line and reads one.
func (c *child) exchange(to *call, from *message) *Broken {
	patience := c.patience
	if !c.answered {
		patience *= 4
	}
	c.wait = wait{slice: patience / waitSlices, left: waitSlices}
	err := errors.Join(c.stdin.SetWriteDeadline(time.Now().Add(patience)), c.stdout.SetReadDeadline(time.Now().Add(c.wait.slice)),
		json.MarshalWrite(&c.out, to, jsontext.AllowInvalidUTF8(true), json.Deterministic(true)))
	if err == nil {
		c.out.WriteByte('\n')
		_, err = c.out.WriteTo(c.stdin)
	}
	// A target that has gone may have left its last words.
	if !errors.Is(err, os.ErrDeadlineExceeded) && c.lines.Scan() && c.lines.Err() == nil {
		c.answered = true
		return c.decode(from)
	}
	return c.silence(errors.Join(err, c.lines.Err()), patience)
}

// silence explains why no line came.
func (c *child) silence(err error, patience time.Duration) *Broken {
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded):
		broken := c.fail("hangs: it wrote no whole line for %v (does it flush its output?)", patience)
		broken.Hung = true
		return broken
	case errors.Is(err, bufio.ErrTooLong):
		return c.fail("floods: it wrote a line of over %d MiB", sandbox.MaxBytes>>20)
	}
	// Its output closes a moment before it has an exit status, which killing it would replace.
	time.Sleep(50 * time.Millisecond)
	broken := c.fail("ended")
	broken.Cause += fmt.Sprintf(" before it had answered (%v)", c.command.ProcessState)
	return broken
}

func (c *child) decode(m *message) *Broken {
	*m = message{}
	err := json.Unmarshal(c.lines.Bytes(), m, messageOptions)
	kinds := 0
	for _, is := range [...]bool{m.Batch != nil, m.Sleep != nil, m.Uncaught != nil, m.Outcome != "", m.Error != nil, m.Fatal != nil} {
		if is {
			kinds++
		}
	}
	switch unknown, _ := errors.AsType[*json.SemanticError](err); {
	case errors.Is(err, errNoValue):
		return c.junk(errNoValue.Error())
	case unknown != nil && unknown.JSONPointer != "":
		return c.junk(fmt.Sprintf("%s is unknown or has the wrong type", unknown.JSONPointer))
	case err != nil:
		return c.junk("it is not a JSON object; logs belong on stderr")
	case kinds != 1:
		return c.junk("it needs exactly one of batch, sleep, uncaught, outcome, error and fatal")
	case m.Database != "" && m.Database != "main" && m.Database != globalDatabase:
		return c.junk("the database is main or global")
	case m.Fatal != nil:
		return c.fail("cannot go on: %s", clip(*m.Fatal, 2000))
	}
	return nil
}

func (c *child) junk(why string) *Broken {
	return c.fail("wrote a line that is no message (%s): %s", why, clip(c.lines.Text(), 200))
}

func clip(text string, bytes int) string {
	if len(text) <= bytes {
		return text
	}
	return strings.ToValidUTF8(text[:bytes], "") + "..."
}

// tail keeps the end of what is written to it.
type tail struct {
	mu   sync.Mutex
	text []byte
}

const tailBytes, tailLines = 2000, 12

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text = append(t.text, data[max(0, len(data)-tailBytes):]...)
	t.text = append(t.text[:0], t.text[max(0, len(t.text)-tailBytes):]...)
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	lines := strings.Split(strings.TrimSpace(string(t.text)), "\n")
	return strings.Join(lines[max(0, len(lines)-tailLines):], "\n")
}
