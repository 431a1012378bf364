// Package valtown makes a target of a Val Town val; see docs/guide/val-town.md.
//
// The val's modules are bundled into the body of one function, with an import
// map applied. Calling it gives fresh module-level state, for each simulated
// process of each run, which importing a module again cannot. And Deno needs no
// permission at all, since the bundle comes on its stdin.
package valtown

import (
	"embed"
	"encoding/base64"
	"errors"
	"os/exec"

	"bridgecheck/sim/target"
)

// Adapter is the commented file that a user copies.
//
//go:embed examples/whole/adapter.ts
var Adapter string

//go:embed runtime
var runtime embed.FS

// ErrNoDeno is the error of Program on a machine without Deno.
var ErrNoDeno = errors.New("a val runs under Deno, and there is no deno on PATH; get it with `npm install -g deno`, or see https://deno.com")

func findDeno() (string, error) {
	deno, err := exec.LookPath("deno")
	if err != nil {
		return "", ErrNoDeno
	}
	return deno, nil
}

var denoEnv = []string{"NO_COLOR=1", "DENO_NO_UPDATE_CHECK=1", "DENO_NO_PACKAGE_JSON=1", "TZ=UTC"}

// Program returns the target that runs a file, which exports an adapter. It downloads nothing; see [Cache].
func Program(file string) (*target.Program, error) {
	in, err := openImports(file)
	if err != nil {
		return nil, err
	}
	deno, err := findDeno()
	if err != nil {
		return nil, err
	}
	val, err := bundleVal(in)
	if err != nil {
		return nil, err
	}
	driver, err := bundleDriver()
	if err != nil {
		return nil, err
	}
	// Each copy of the val lives for milliseconds, so V8's optimising compiler costs more than it saves.
	return &target.Program{
		Args:     []string{deno, "run", "--v8-flags=--no-opt", "--quiet", "--no-prompt", "--no-remote", "--no-npm", "--no-config", "--no-lock", "--no-code-cache", dataURL(driver)},
		Env:      denoEnv,
		Preamble: append(quote(dataURL(val)), '\n'),
	}, nil
}

func dataURL(code []byte) string {
	return "data:text/javascript;base64," + base64.StdEncoding.EncodeToString(code)
}
