package build

import (
	"context"
	"fmt"
	"go/version"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/mod/modfile"
	"golang.org/x/mod/semver"

	"bridgecheck"
)

// This file writes the go.work that joins the modules. Unlike a changed go.mod, it leaves the user's replace lines in force as they are.

const ownModule = "bridgecheck"

// workerNeeds are the modules that a worker may import beside the user's. Requiring no others leaves more of the user's versions alone.
var workerNeeds = []string{
	"modernc.org/sqlite", "modernc.org/libc", "golang.org/x/text", "github.com/dustin/go-humanize",
}

func (w *Workspace) join(ctx context.Context, dir string) error {
	w.source = filepath.Join(w.temp, ownModule)
	work, err := modfile.ParseWork("go.work", []byte("go "+goVersion+".0\n"), nil)
	if err != nil {
		return err
	}
	var users []*modfile.File
	if dir != "" {
		if users, err = w.addUser(ctx, work, dir); err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(users, func(m *modfile.File) bool { return m.Module.Mod.Path == ownModule }); i >= 0 {
		w.source = filepath.Dir(users[i].Syntax.Name) // The folder lies in a checkout of this module.
	} else if err := w.addOwn(work, users, dir == ""); err != nil {
		return err
	}
	path := filepath.Join(w.temp, "go.work")
	w.env = []string{"GOWORK=" + path, "CGO_ENABLED=0"}
	return os.WriteFile(path, modfile.Format(work.Syntax), 0o666)
}

// addUser adds the module that holds dir or, if that is part of a workspace, all of that. It returns their go.mod files.
func (w *Workspace) addUser(ctx context.Context, work *modfile.WorkFile, dir string) (modules []*modfile.File, err error) {
	if w.dir, err = filepath.Abs(dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil {
		return nil, err
	} else if !info.IsDir() {
		return nil, fmt.Errorf("%s is a file; name the folder of its package", dir)
	}
	env, err := w.environment(ctx)
	if err != nil {
		return nil, err
	}
	if env.GOMOD == "" || env.GOMOD == os.DevNull {
		return nil, fmt.Errorf("%s is in no Go module; run `go mod init` and `go mod tidy` there", dir)
	}
	roots := []string{filepath.Dir(env.GOMOD)}
	if env.GOWORK != "" && env.GOWORK != "off" {
		if roots, err = copyWorkspace(work, env.GOWORK); err != nil {
			return nil, err
		}
		if sums, err := os.ReadFile(env.GOWORK + ".sum"); err == nil { // A workspace need not have any.
			if err := os.WriteFile(filepath.Join(w.temp, "go.work.sum"), sums, 0o666); err != nil {
				return nil, err
			}
		}
	}
	for _, root := range roots {
		module, err := parseFile(filepath.Join(root, "go.mod"), modfile.Parse)
		if err != nil {
			return nil, err
		}
		if module.Module == nil {
			return nil, fmt.Errorf("%s has no module line", module.Syntax.Name)
		}
		if module.Go != nil && version.Compare("go"+module.Go.Version, "go"+work.Go.Version) > 0 {
			if err := work.AddGoStmt(module.Go.Version); err != nil {
				return nil, err
			}
		}
		modules = append(modules, module)
		work.AddNewUse(root, "")
	}
	return modules, nil
}

// copyWorkspace copies the replace lines of the user's go.work, and returns the roots of its modules.
func copyWorkspace(work *modfile.WorkFile, path string) (roots []string, err error) {
	theirs, err := parseFile(path, modfile.ParseWork)
	if err != nil {
		return nil, err
	}
	absolute := func(folder string) string {
		if filepath.IsAbs(folder) {
			return folder
		}
		return filepath.Join(filepath.Dir(path), folder)
	}
	for _, r := range theirs.Replace {
		if r.New.Version == "" {
			r.New.Path = absolute(r.New.Path)
		}
		if err := work.AddReplace(r.Old.Path, r.Old.Version, r.New.Path, r.New.Version); err != nil {
			return nil, err
		}
	}
	for _, use := range theirs.Use {
		roots = append(roots, absolute(use.Path))
	}
	return roots, nil
}

func parseFile[F any](path string, parse func(string, []byte, modfile.VersionFixer) (*F, error)) (*F, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	return parse(path, text, nil)
}

// addOwn unpacks this module's source, and adds it.
func (w *Workspace) addOwn(work *modfile.WorkFile, users []*modfile.File, alone bool) error {
	if err := os.CopyFS(w.source, bridgecheck.Source); err != nil {
		return err
	}
	work.AddNewUse(w.source, "")
	if alone {
		w.dir = w.source
		return nil
	}
	path := filepath.Join(w.source, "go.mod")
	own, err := parseFile(path, modfile.Parse)
	if err != nil {
		return err
	}
	needed := slices.DeleteFunc(slices.Clone(own.Require), func(r *modfile.Require) bool { return !slices.Contains(workerNeeds, r.Mod.Path) })
	for _, ours := range needed {
		for _, user := range users {
			for _, theirs := range user.Require {
				if theirs.Mod.Path == ours.Mod.Path && semver.Compare(theirs.Mod.Version, ours.Mod.Version) < 0 {
					w.Raised = append(w.Raised, fmt.Sprintf("%s %s, in whose place %s ran", theirs.Mod.Path, theirs.Mod.Version, ours.Mod.Version))
				}
			}
		}
	}
	own.SetRequire(needed)
	own.Cleanup()
	return os.WriteFile(path, modfile.Format(own.Syntax), 0o666)
}
