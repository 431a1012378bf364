// Package site keeps the small files beside a database, through which the
// processes on one machine find each other and stay out of each other's way.
package site

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"bridgecheck/impl/pause"
)

// announceInterval is how often a server looks at the address file. It is well below the time for which a command waits for one.
const announceInterval = 250 * time.Millisecond

// Site is the path of a database, with links resolved, so that every name of one file gives one set of locks.
type Site string

// Of returns the site of a database, which need not exist yet.
func Of(db string) Site {
	if resolved, err := filepath.EvalSymlinks(db); err == nil {
		return Site(resolved)
	}
	return Site(db)
}

// TokenFile holds the client token of a server that was given none.
func (s Site) TokenFile() string { return string(s) + ".token" }

// urlFile holds the address of one running server.
func (s Site) urlFile() string { return string(s) + ".url" }

// Token reads the token file.
func (s Site) Token() (string, error) { return readLine(s.TokenFile()) }

// EnsureToken reads the token file, after making it if there is none.
func (s Site) EnsureToken() (string, error) {
	// Linking fails if the name is taken, so servers that start together agree on one token.
	if err := publish(s.TokenFile(), []byte(rand.Text()+"\n"), os.Link); err != nil && !errors.Is(err, fs.ErrExist) {
		return "", err
	}
	info, err := os.Stat(s.TokenFile())
	if err != nil {
		return "", err
	}
	if info.Mode().Perm()&0o077 != 0 && runtime.GOOS != "windows" {
		return "", fmt.Errorf("others have access to %s: delete it to get a new token", s.TokenFile())
	}
	return s.Token()
}

// URL reads the address file. One that a killed server left counts as absent,
// since whoever has that port now would be sent the token.
func (s Site) URL() (string, error) {
	probe := flock.New(s.urlFile(), flock.SetFlag(os.O_RDONLY))
	defer probe.Close()
	abandoned, err := probe.TryRLock()
	if abandoned {
		err = fs.ErrNotExist
	}
	if err != nil {
		return "", err
	}
	return readLine(s.urlFile())
}

// Announce puts a server's address in the address file, in place of any other. Until withdraw is called,
// it does so again whenever the file names no running server, because the one that came later has stopped or died.
func (s Site) Announce(url string) (withdraw func(), err error) {
	lock, err := s.writeURL(url)
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() {
		for pause.Sleep(ctx, announceInterval) == nil {
			if _, err := s.URL(); !errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if next, err := s.writeURL(url); err == nil { // After a failure, the next round tries again.
				_ = lock.Close()
				lock = next
			}
		}
	})
	return func() {
		stop()
		watching.Wait()
		if current, _ := s.URL(); current == url {
			_ = os.Remove(s.urlFile())
		}
		_ = lock.Close()
	}, nil
}

// writeURL replaces the address file by one that stays locked, as a sign of life, until the lock is closed.
func (s Site) writeURL(url string) (lock *flock.Flock, err error) {
	err = publish(s.urlFile(), []byte(url+"\n"), func(from, to string) error {
		lock = flock.New(from)
		if err := lock.Lock(); err != nil {
			return err
		}
		if err := os.Rename(from, to); err != nil {
			return errors.Join(err, lock.Close())
		}
		return nil
	})
	return lock, err
}

// Use takes the shared lock that is held while the database is open.
func (s Site) Use() (*flock.Flock, error) {
	lock := flock.New(string(s) + ".lock")
	ok, err := lock.TryRLock()
	if err == nil && !ok {
		err = fmt.Errorf("%s is being restored", s)
	}
	return lock, err
}

// Own takes the same lock exclusively, in order to replace the database.
func (s Site) Own() (*flock.Flock, error) {
	lock := flock.New(string(s) + ".lock")
	ok, err := lock.TryLock()
	if err == nil && !ok {
		err = fmt.Errorf("a server has %s open: stop it first", s)
	}
	return lock, err
}

// ExecutorLock is held by the one server that runs the built-in executor.
// The system releases it when that process dies, however it dies.
func (s Site) ExecutorLock() *flock.Flock { return flock.New(string(s) + ".executor.lock") }

// WriteFile replaces a file in one step. Only its owner can read it.
func WriteFile(path string, data []byte) error { return publish(path, data, os.Rename) }

func publish(path string, data []byte, place func(from, to string) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(data)
	if err := errors.Join(err, temp.Sync(), temp.Close()); err != nil {
		return err
	}
	return place(temp.Name(), path)
}

func readLine(path string) (string, error) {
	data, err := os.ReadFile(path)
	line := strings.TrimSpace(strings.TrimPrefix(string(data), "\ufeff"))
	if err == nil && line == "" {
		err = fmt.Errorf("%s is empty", path)
	}
	return line, err
}
