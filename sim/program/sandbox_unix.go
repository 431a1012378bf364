//go:build unix

package program

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
)

// sandbox is a temporary folder and a process group, neither of which outlives this process, even if that is killed.
// Two shells wait for the end of a pipe, which comes however we die. One leads the group, and the other then clears up.
type sandbox struct {
	root            string
	leader, cleaner *exec.Cmd
	lifeline        *os.File
}

func newSandbox() (s *sandbox, err error) {
	syscall.Umask(0o022) // A stricter one would hide a file that bridge leaves open to others.
	s = &sandbox{}
	if s.root, err = os.MkdirTemp("/dev/shm", "bridgecheck-program-"); err != nil { // In memory, a sync costs nothing.
		if s.root, err = os.MkdirTemp("", "bridgecheck-program-"); err != nil {
			return nil, err
		}
	}
	if err := s.guard(); err != nil {
		return nil, errors.Join(err, os.Remove(s.root))
	}
	s.root, err = filepath.EvalSymlinks(s.root)
	return s, err
}

func (s *sandbox) guard() error {
	end, lifeline, err := os.Pipe()
	if err != nil {
		return err
	}
	defer end.Close()
	shell := func(args ...string) *exec.Cmd {
		command := exec.Command("/bin/sh", append([]string{"-c"}, args...)...)
		// The engine waits for the end of a worker's stderr, and so for the clearing up.
		command.Stdin, command.Stderr, command.SysProcAttr = end, os.Stderr, &syscall.SysProcAttr{Setpgid: true}
		return command
	}
	s.lifeline, s.leader = lifeline, shell("read line; kill -s KILL 0")
	if err := s.leader.Start(); err != nil {
		return err
	}
	// A dying process may yet make a file, so one removal is not always enough.
	const script = `read line; for try in 1 2 3; do kill -s 0 -- "-$1" 2>/dev/null && sleep 0.1; command -p rm -rf -- "$2" && break; done`
	s.cleaner = shell(script, "sh", strconv.Itoa(s.leader.Process.Pid), s.root)
	return s.cleaner.Start()
}

func (s *sandbox) start(command *exec.Cmd) error {
	command.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pgid: s.leader.Process.Pid}
	return command.Start()
}

func (s *sandbox) Close() {
	_ = s.lifeline.Close()
	_ = s.leader.Wait() // It has killed itself.
	_ = s.cleaner.Wait()
}
