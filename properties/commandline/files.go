package commandline

import (
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
)

// File describes a file. Any write changes it.
type File struct {
	Mode          fs.FileMode
	Size, Written int64
}

// Folder holds every file below a folder, by its path.
type Folder map[string]File

// FileChanges is a folder before and after a command.
type FileChanges struct {
	Before, After Folder
	Own           []string // Patterns of the files that the command may make, change or remove.
}

// Judge implements [Observation].
func (c FileChanges) Judge() (string, error) {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(c.Before)), slices.Sorted(maps.Keys(c.After))) {
		before, was := c.Before[name]
		after, is := c.After[name]
		switch {
		case before == after, slices.ContainsFunc(c.Own, func(pattern string) bool { own, _ := path.Match(pattern, name); return own }):
		case !was:
			return OwnFilesOnly, fmt.Errorf("it leaves the file %s behind", name)
		case !is:
			return OwnFilesOnly, fmt.Errorf("it removes %s", name)
		default:
			return OwnFilesOnly, fmt.Errorf("it writes to %s", name)
		}
	}
	return OwnFilesOnly, nil
}

// Exposure is what a command let others see.
type Exposure struct {
	Before, After Folder
	Output        string
	Tokens        []string
}

// Judge implements [Observation].
func (e Exposure) Judge() (string, error) {
	for _, name := range slices.Sorted(maps.Keys(e.After)) {
		mode, holdsNoSecret := e.After[name].Mode, strings.HasSuffix(name, ".lock") || strings.HasSuffix(name, ".url")
		if mode != e.Before[name].Mode && mode.Perm()&0o077 != 0 && !holdsNoSecret {
			return SecretsPrivate, fmt.Errorf("it gives %s the mode %v", name, mode)
		}
	}
	if slices.ContainsFunc(e.Tokens, func(token string) bool { return token != "" && strings.Contains(e.Output, token) }) {
		return SecretsPrivate, fmt.Errorf("its output shows a token")
	}
	return SecretsPrivate, nil
}
