package reports

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// This file decides what may be removed or replaced in an output folder. A name
// proves nothing, since other tools write a junit.xml or a summary.md too. So a
// file is ours only if it has the form that every release has given it.

var (
	recordForm  = regexp.MustCompile(`^\{\s*"format":\s*\d+,\s*"command":\s*".*",\s*"subject":\s*".*",\s*"build":`)
	pageForm    = regexp.MustCompile(`^<!doctype html>\s(?s:.*?)<title>\w+ · bridgecheck .*</title>\s+<style>`)
	junitForm   = regexp.MustCompile(`^<\?xml .*\?>\s+<testsuites>\s+<testsuite name="bridgecheck `)
	summaryForm = regexp.MustCompile("^## bridgecheck: (pass|violation|inconclusive)\\s+```+text\\s")
	// summaryLine is any line that a summary has outside its blocks of code.
	summaryLine = regexp.MustCompile("^(|\\|.*\\||### Failure: `.*`|.* more .* in run\\.json\\.)$")
)

func isPage(content []byte) bool {
	return pageForm.Match(content) && bytes.HasSuffix(bytes.TrimSpace(content), []byte("</html>"))
}

// isJUnit refuses a file into which the results of other tests have been merged.
func isJUnit(content []byte) bool {
	return junitForm.Match(content) && bytes.Count(content, []byte("<testsuite ")) == 1
}

// isSummary refuses a summary to which someone has added text.
func isSummary(content []byte) bool {
	fence := ""
	for _, line := range strings.Split(string(content), "\n")[1:] {
		switch line = strings.TrimSuffix(line, "\r"); {
		case fence != "":
			if line == fence {
				fence = ""
			}
		case strings.HasPrefix(line, "```") && strings.HasSuffix(line, "`text"):
			fence = strings.TrimSuffix(line, "text")
		case !summaryLine.MatchString(line):
			return false
		}
	}
	return summaryForm.Match(content)
}

// recognisedBytes is how much of a file is read to tell whose it is. A page and a summary are always shorter.
const recognisedBytes = 16 << 20

// Replaceable returns an error unless path is absent, or is a file whose content is ours and which is none of the inputs.
func Replaceable(path string, ours func(content []byte) bool, inputs ...string) error {
	info, err := os.Lstat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	refuse := func(why string) error {
		return fmt.Errorf("%s %s, so it is not replaced: move it, or choose another folder", path, why)
	}
	if slices.ContainsFunc(inputs, func(input string) bool {
		other, err := os.Stat(input)
		return err == nil && os.SameFile(info, other)
	}) {
		return refuse("is an input of this command")
	}
	if !info.Mode().IsRegular() {
		return refuse("is a link, a folder or a device")
	}
	content, err := readStart(path, recognisedBytes)
	if err == nil && !ours(content) {
		return refuse("was not written by bridgecheck, or has been changed since")
	}
	return err
}

// Writable returns an error if writing a record to dir would replace one of the
// input files, or anything that bridgecheck did not write. It changes nothing.
func Writable(dir string, inputs ...string) error {
	if dir == "" { // An unset shell variable must not mean the working directory.
		return errors.New("the name of the folder is empty")
	}
	for _, folder := range []string{dir, filepath.Join(dir, failuresDir)} {
		if info, err := os.Stat(folder); err == nil && !info.IsDir() {
			return fmt.Errorf("%s is not a folder", folder)
		}
	}
	var refused error
	for _, file := range renderings {
		refused = errors.Join(refused, Replaceable(filepath.Join(dir, file.name), file.ours, inputs...))
	}
	return refused
}

// Clear removes what Write put in dir, so that a run that fails or is killed leaves
// no earlier verdict to be taken for its own. Unless dir is Writable, it removes nothing.
func Clear(dir string, inputs ...string) error {
	if err := Writable(dir, inputs...); err != nil {
		return err
	}
	for _, file := range renderings {
		if err := os.Remove(filepath.Join(dir, file.name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return nil
}

// Save writes the failure's file, at f.File. It never replaces a file, which may be
// an edited one or the only trace of an earlier failure. If the name holds
// something else, Save adds -2, -3 and so on, and points f.File and f.Replay there.
func (f *Failure) Save(content []byte) error {
	if err := os.MkdirAll(filepath.Dir(f.File), 0o777); err != nil {
		return err
	}
	extension := filepath.Ext(f.File)
	for n, path := 2, f.File; ; n++ {
		err := createFile(path, content)
		if errors.Is(err, fs.ErrExist) && !holds(path, content) {
			path = fmt.Sprintf("%s-%d%s", strings.TrimSuffix(f.File, extension), n, extension)
			continue
		}
		if err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		f.moveTo(path)
		return nil
	}
}

// holds reports whether path is a regular file with exactly this content.
func holds(path string, content []byte) bool {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	found, err := readStart(path, int64(len(content))+1)
	return err == nil && bytes.Equal(found, content)
}
