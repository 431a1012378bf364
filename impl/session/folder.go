// Package session carries an agent from one command to the next, when each command is a process that may be killed.
package session

import (
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"bridgecheck/impl/client"
	"bridgecheck/impl/site"
)

// Folder holds the sessions, a file each.
type Folder struct {
	Path  string
	Files Files
}

// Files is the file system of a Folder. WriteFile replaces a file in one step.
type Files interface {
	ReadDir(path string) ([]fs.DirEntry, error)
	ReadFile(path string) ([]byte, error)
	WriteFile(path string, data []byte) error
	Remove(path string) error
}

// In returns a folder of this machine.
func In(path string) Folder { return Folder{path, machine{}} }

type machine struct{}

func (machine) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }
func (machine) ReadFile(path string) ([]byte, error)       { return os.ReadFile(path) }
func (machine) WriteFile(path string, data []byte) error   { return site.WriteFile(path, data) }
func (machine) Remove(path string) error                   { return os.Remove(path) }

// AmbiguousError means that no agent was named, and several have sessions.
type AmbiguousError struct {
	Folder string
	Agents []string
}

func (e *AmbiguousError) Error() string {
	return fmt.Sprintf("%d agents have sessions in %s: name one with --agent, such as %q", len(e.Agents), e.Folder, e.Agents[:min(len(e.Agents), 5)])
}

const format = 1

type file struct {
	Format int `json:"format"`
	client.Session
}

// path hashes the ID, which may hold anything, and may differ from another only in case.
func (f Folder) path(agent string) string {
	return filepath.Join(f.Path, fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(agent))))
}

func (f Folder) save(session client.Session) error {
	data, err := json.Marshal(file{format, session})
	if err != nil {
		return err
	}
	return f.Files.WriteFile(f.path(session.Agent), data)
}

// load returns the agent's session. With no agent named, it returns the only one.
func (f Folder) load(agent string) (client.Session, error) {
	if agent != "" {
		return f.read(f.path(agent))
	}
	entries, err := f.Files.ReadDir(f.Path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return client.Session{}, err
	}
	var only client.Session
	var agents []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") {
			if only, err = f.read(filepath.Join(f.Path, entry.Name())); err != nil {
				return only, err
			}
			agents = append(agents, only.Agent)
		}
	}
	switch len(agents) {
	case 0:
		return client.Session{}, fmt.Errorf("no agent has a session in %s: run bridge join first", f.Path)
	case 1:
		return only, nil
	}
	return client.Session{}, &AmbiguousError{f.Path, agents}
}

func (f Folder) read(path string) (client.Session, error) {
	data, err := f.Files.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return client.Session{}, fmt.Errorf("no such agent has a session in %s: run bridge join first", f.Path)
	}
	if err != nil {
		return client.Session{}, err
	}
	var stored file
	if json.Unmarshal(data, &stored) != nil || stored.Format != format {
		return client.Session{}, fmt.Errorf("%s is not a session of format %d: delete it and join again", path, format)
	}
	return stored.Session, nil
}
