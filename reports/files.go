package reports

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
)

const recordName = "run.json"

// rendering is one of the files that Write makes.
type rendering struct {
	name   string
	render func(io.Writer, *Run) error
	ours   func(content []byte) bool
}

var renderings = []rendering{
	{recordName, record, recordForm.Match}, {"report.html", html, isPage}, {"junit.xml", junit, isJUnit}, {"summary.md", markdown, isSummary},
}

// RecordFile is the path of the run.json in dir.
func RecordFile(dir string) string { return filepath.Join(dir, recordName) }

// Write puts report.html, junit.xml, summary.md and run.json in dir. Each replaces its
// predecessor atomically, but no file that bridgecheck did not write. One that fails does not stop the rest.
func Write(dir string, run *Run) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	var failed error
	for _, file := range renderings {
		var content bytes.Buffer
		path := filepath.Join(dir, file.name)
		err := errors.Join(Replaceable(path, file.ours), file.render(&content, run))
		if err == nil {
			err = replaceFile(path, content.Bytes())
		}
		if err != nil {
			failed = errors.Join(failed, fmt.Errorf("writing %s: %w", path, err))
		}
	}
	return failed
}

func record(w io.Writer, run *Run) error {
	fixed := *run
	fixed.Format = Format
	if fixed.Verdict == "" {
		fixed.Judge()
	}
	// Other programs range over these, so none may be null.
	fixed.Failures = orEmpty(run.Failures)
	fixed.Properties = orEmpty(run.Properties)
	for i := range fixed.Properties {
		fixed.Properties[i].Rules = orEmpty(fixed.Properties[i].Rules)
	}
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", " ")
	return encoder.Encode(&fixed)
}

// orEmpty is a copy that is never nil.
func orEmpty[T any](list []T) []T { return append([]T{}, list...) }

func replaceFile(path string, content []byte) error {
	// Not os.CreateTemp: its mode ignores the umask, and would hide a report from the CI step that uploads it.
	temporary := path + "." + rand.Text() + ".tmp"
	if err := createFile(temporary, content); err != nil {
		return err
	}
	defer os.Remove(temporary)
	return os.Rename(temporary, path)
}

// createFile writes a new file. It fails if anything has the name, even a link that leads nowhere.
func createFile(path string, content []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(path))
	}
	return nil
}

func readStart(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, limit))
}

// Upgrade reads a record of an earlier format. Those hold the rows of one protocol, so their readers live outside this package.
type Upgrade struct {
	From   int
	Decode func(data []byte) (*Run, error)
}

// Read reads the run.json in dir.
func Read(dir string, upgrades ...Upgrade) (*Run, error) {
	path := RecordFile(dir)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	run := new(Run)
	var version struct{ Format int }
	err = json.Unmarshal(data, &version)
	if _, syntax := errors.AsType[*json.SyntaxError](err); syntax {
		return nil, fmt.Errorf("%s is truncated or is not JSON: %w", path, err)
	}
	switch at := slices.IndexFunc(upgrades, func(u Upgrade) bool { return u.From == version.Format }); {
	case err != nil:
	case version.Format == Format:
		err = json.Unmarshal(data, run)
	case at >= 0:
		run, err = upgrades[at].Decode(data)
	default:
		return nil, fmt.Errorf("%s has format %d, and this program reads formats up to %d", path, version.Format, Format)
	}
	if err == nil {
		err = run.validate()
	}
	if err != nil {
		return nil, fmt.Errorf("%s is not a run record: %w", path, err)
	}
	return run, nil
}

func (r *Run) validate() error {
	negative := func(p Property) bool { return p.Exercised < 0 || p.Violations < 0 }
	switch plan := r.Plan; {
	case r.Verdict != Pass && r.Verdict != Violation && r.Verdict != Inconclusive:
		return fmt.Errorf("%q is not a verdict", r.Verdict)
	case r.Seeds < 0 || r.Steps < 0 || slices.ContainsFunc(r.Properties, negative) || plan != nil && plan.Seeds < 0:
		return errors.New("a count is negative")
	case plan != nil && (plan.Shard < 1 || plan.Shard > plan.Shards):
		return fmt.Errorf("there is no shard %d/%d", plan.Shard, plan.Shards)
	}
	return nil
}
