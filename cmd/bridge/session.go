package main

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

// sessions is the folder that carries agents from one process to the next, a file each.
type sessions struct {
	Sessions string `env:"BRIDGE_SESSIONS" default:".bridge-agents" placeholder:"DIR" help:"Where agents are remembered between commands (default ${default})."`
}

const sessionFormat = 1

type sessionFile struct {
	Format int `json:"format"`
	client.Session
}

// path hashes the ID, which may hold anything, and may differ from another only in case.
func (s sessions) path(agent string) string {
	return filepath.Join(s.Sessions, fmt.Sprintf("%.12x.json", sha256.Sum256([]byte(agent))))
}

func (s sessions) save(session client.Session) error {
	data, err := json.Marshal(sessionFile{sessionFormat, session})
	if err != nil {
		return err
	}
	return site.WriteFile(s.path(session.Agent), data)
}

// load returns the agent's session. With no agent named, it returns the only one.
func (s sessions) load(agent string) (client.Session, error) {
	if agent != "" {
		return s.read(s.path(agent))
	}
	entries, err := os.ReadDir(s.Sessions)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return client.Session{}, err
	}
	var only client.Session
	var agents []string
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), ".json") {
			if only, err = s.read(filepath.Join(s.Sessions, entry.Name())); err != nil {
				return only, err
			}
			agents = append(agents, only.Agent)
		}
	}
	switch len(agents) {
	case 0:
		return client.Session{}, fmt.Errorf("no agent has a session in %s: run bridge join first", s.Sessions)
	case 1:
		return only, nil
	}
	return client.Session{}, usageError{fmt.Errorf("%d agents have sessions in %s: name one with --agent, such as %q",
		len(agents), s.Sessions, agents[:min(len(agents), 5)])}
}

func (s sessions) read(path string) (client.Session, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return client.Session{}, fmt.Errorf("no such agent has a session in %s: run bridge join first", s.Sessions)
	}
	if err != nil {
		return client.Session{}, err
	}
	var file sessionFile
	if json.Unmarshal(data, &file) != nil || file.Format != sessionFormat {
		return client.Session{}, fmt.Errorf("%s is not a session of format %d: delete it and join again", path, sessionFormat)
	}
	return file.Session, nil
}
