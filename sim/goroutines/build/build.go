// Package build compiles a worker process on the patched Go runtime that package goroutines needs.
//
// It writes only to a temporary folder and to Go's own caches. The toolchain and the user's module stay as they are.
package build

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"go/version"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

// testedToolchain is what a message suggests in place of an unsupported one.
const testedToolchain = "go1.26.8"

// Workspace is a temporary Go workspace that joins this module's source and, if there is one, the user's module.
type Workspace struct {
	// Raised names each of the user's dependencies that is older than this module needs, and the version that runs in its place.
	Raised []string
	// Changed holds files of this module, by their path from its root, that Compile takes in place of the real ones.
	Changed map[string][]byte

	temp    string
	dir     string // Where the go command runs.
	source  string // The root of this module.
	goroot  string
	command string
	env     []string
}

// Open prepares a workspace around the module that holds dir. With no dir, it has only this module. The caller must Remove it.
func Open(ctx context.Context, dir string) (_ *Workspace, err error) {
	w := &Workspace{}
	if w.command, err = exec.LookPath("go"); err != nil {
		return nil, fmt.Errorf("this needs Go %s, to compile the code under test: %w", goVersion, err)
	}
	if w.temp, err = os.MkdirTemp("", "bridgecheck-build-"); err != nil {
		return nil, err
	}
	if err := w.join(ctx, dir); err != nil {
		return nil, errors.Join(err, w.Remove())
	}
	if err := w.findToolchain(ctx); err != nil {
		return nil, errors.Join(err, w.Remove())
	}
	return w, nil
}

// Remove deletes the workspace, and the programs that it compiled.
func (w *Workspace) Remove() error { return os.RemoveAll(w.temp) }

// Go runs the go command in the workspace, and returns what it prints.
func (w *Workspace) Go(ctx context.Context, args ...string) ([]byte, error) {
	command := exec.CommandContext(ctx, w.command, args...)
	var stderr bytes.Buffer
	command.Dir, command.Stderr = w.dir, &stderr
	command.Env = append(append(command.Environ(), w.env...), "GOTMPDIR="+w.temp) // A go command that is killed leaves its files.
	out, err := command.Output()
	if err != nil && stderr.Len() > 0 {
		return nil, errors.New(strings.TrimSpace(stderr.String()))
	}
	return out, err
}

// environment is the part of `go env` that matters here.
type environment struct{ GOROOT, GOVERSION, GOMODCACHE, GOMOD, GOWORK string }

func (w *Workspace) environment(ctx context.Context) (env environment, err error) {
	out, err := w.Go(ctx, "env", "-json", "GOROOT", "GOVERSION", "GOMODCACHE", "GOMOD", "GOWORK")
	if err != nil {
		return env, err
	}
	return env, json.Unmarshal(out, &env)
}

func (w *Workspace) findToolchain(ctx context.Context) error {
	env, err := w.environment(ctx)
	if err != nil {
		return err
	}
	if err := supported(env.GOVERSION); err != nil {
		return err
	}
	w.goroot = env.GOROOT
	// The go command refuses an overlay beneath its module cache, which is where it keeps a toolchain that it downloaded.
	if inside, err := filepath.Rel(env.GOMODCACHE, env.GOROOT); err == nil && filepath.IsLocal(inside) {
		w.goroot = filepath.Join(w.temp, "goroot")
		if err := os.Symlink(env.GOROOT, w.goroot); err != nil {
			return err
		}
		w.command, w.env = filepath.Join(w.goroot, "bin", "go"), append(w.env, "GOROOT="+w.goroot, "GOTOOLCHAIN=local")
	}
	return nil
}

func supported(toolchain string) error {
	release, _, _ := strings.Cut(toolchain, " ") // Experiments follow the version.
	if version.Lang(release) != "go"+goVersion {
		return fmt.Errorf("goroutines can be simulated only with Go %s, and this is %s; set GOTOOLCHAIN=%s", goVersion, toolchain, testedToolchain)
	}
	return nil
}

// Compile builds a program from the text of its main package, and returns its path. That package
// is taken to lie beneath the folder given to Open, so it may import what that folder may.
func (w *Workspace) Compile(ctx context.Context, main string) (string, error) {
	files, err := patchGo(w.goroot)
	if err != nil {
		return "", err
	}
	const mainFolder = "bridgecheck_worker"
	files[filepath.Join(w.source, "sim", "goroutines", addedName)] = addedToGoroutines
	files[filepath.Join(w.dir, mainFolder, "main.go")] = main
	return w.build(ctx, "./"+mainFolder, files)
}

// CompileUnpatched builds a main package of this module, such as "./cmd/bridge", on Go's own runtime.
func (w *Workspace) CompileUnpatched(ctx context.Context, pkg string) (string, error) {
	return w.build(ctx, pkg, map[string]string{})
}

// Program is the path of the program that the workspace compiles. Windows needs the extension, and other systems do not mind it.
func (w *Workspace) Program() string { return filepath.Join(w.temp, "worker.exe") }

func (w *Workspace) build(ctx context.Context, pkg string, files map[string]string) (string, error) {
	for path, text := range w.Changed {
		files[filepath.Join(w.source, path)] = string(text)
	}
	overlay, err := w.writeOverlay(files)
	if err != nil {
		return "", err
	}
	// With -trimpath, Go's build cache does not depend on the name of the temporary folder.
	_, err = w.Go(ctx, "build", "-overlay", overlay, "-trimpath", "-buildvcs=false", "-mod=readonly", "-ldflags=-s -w", "-o", w.Program(), pkg)
	return w.Program(), err
}

func (w *Workspace) writeOverlay(files map[string]string) (string, error) {
	overlay := struct{ Replace map[string]string }{map[string]string{}}
	for path, text := range files {
		overlay.Replace[path] = filepath.Join(w.temp, fmt.Sprintf("%d-%s", len(overlay.Replace), filepath.Base(path)))
		if err := os.WriteFile(overlay.Replace[path], []byte(text), 0o666); err != nil {
			return "", err
		}
	}
	text, err := json.Marshal(overlay)
	if err != nil {
		return "", err
	}
	path := filepath.Join(w.temp, "overlay.json")
	return path, os.WriteFile(path, text, 0o666)
}
