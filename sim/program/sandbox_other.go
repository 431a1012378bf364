//go:build !unix

package program

import (
	"errors"
	"os/exec"
)

type sandbox struct{ root string }

func newSandbox() (*sandbox, error) {
	return nil, errors.New("the level program needs the signals and file modes of Unix")
}

func (*sandbox) start(*exec.Cmd) error { return errors.ErrUnsupported }
func (*sandbox) Close()                {}
