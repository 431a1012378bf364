package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"time"

	"bridgecheck/sim"
)

// revision identifies the code of a val or a target, so that shards of two revisions do not merge.
// It is empty for the built-in bridge, which the build identifies. Call it when the check has ended.
func (s subject) revision(resolved sim.Subject, started time.Time) string {
	hash := sha256.New()
	switch {
	case s.Val != nil:
		hash.Write(resolved.Target.Preamble) // This is the bundle, with every import.
	case s.Target != nil:
		hashNamedFiles(hash, *s.Target, started)
		hashCheckout(hash)
	default:
		return ""
	}
	return fmt.Sprintf("%.8x", hash.Sum(nil))
}

// shellWord matches a quoted or a bare word. The file of a redirection keeps its ">", and so names nothing.
var shellWord = regexp.MustCompile(`>\s*\S+|'[^']*'|"[^"]*"|[^\s'";&|()<>=]+`)

// hashNamedFiles hashes each file and program that a command line names. It leaves out one that was
// written during the check. That is either the target's own log or database, which differs in every
// shard, or code that was edited, whose absence then sets this shard apart from the others.
func hashNamedFiles(hash io.Writer, command string, started time.Time) {
	for _, word := range shellWord.FindAllString(command, -1) {
		path := strings.Trim(os.ExpandEnv(word), `'"`)
		if _, err := os.Stat(path); err != nil {
			path, _ = exec.LookPath(path) // If it is no program either, the path is empty.
		}
		info, err := os.Stat(path)
		if err != nil || !info.Mode().IsRegular() || info.ModTime().After(started) && !info.ModTime().After(time.Now()) {
			continue
		}
		if file, err := os.Open(path); err == nil {
			fmt.Fprintln(hash, word, info.Size())
			_, _ = io.Copy(hash, file) // A read that fails gives another hash, and so a mismatch.
			_ = file.Close()
		}
	}
}

// hashCheckout hashes the tracked files of the Git checkout that the check runs in, if there
// is one. That covers what a command such as "go run ." or "python -m bridge" loads without naming it.
func hashCheckout(hash io.Writer) {
	for _, args := range [][]string{
		{"rev-parse", "HEAD^{tree}"},
		{"diff-index", "--patch", "--full-index", "HEAD"},
	} {
		git := exec.CommandContext(context.Background(), "git", args...)
		git.Stdout = hash
		if git.Run() != nil {
			return
		}
	}
}
