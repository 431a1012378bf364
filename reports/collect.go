package reports

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
)

// failuresDir is the folder, beside run.json, that holds saved failures.
const failuresDir = "failures"

// savedName is the name of the file that the run itself saved for f. A written
// scenario or an audited database is not the run's file, and stays where it is.
func (f *Failure) savedName() (string, bool) {
	// The record may come from a system with the other separator.
	dir, name := path.Split(strings.ReplaceAll(f.File, `\`, "/"))
	return name, path.Base(dir) == failuresDir && filepath.IsLocal(name)
}

// locate points f at its file in dir, which may have been renamed or
// downloaded since the run. Only the file's name is taken from the record, so
// a record cannot have another file copied into a report.
func (f *Failure) locate(dir string) error {
	name, saved := f.savedName()
	if !saved {
		return nil
	}
	file := filepath.Join(dir, failuresDir, name)
	if info, err := os.Lstat(file); err != nil || !info.Mode().IsRegular() {
		f.File, f.Replay = "", ""
		return fmt.Errorf("the failure file %s is missing, or is not a regular file", file)
	}
	f.moveTo(file)
	return nil
}

func (f *Failure) moveTo(file string) {
	for _, old := range []string{ShellWord(f.File), f.File} {
		if at := strings.LastIndex(f.Replay, old); at >= 0 {
			f.Replay = f.Replay[:at] + ShellWord(file) + f.Replay[at+len(old):]
			break
		}
	}
	f.File = file
}

// Collect copies the failure files of a merged run into dir, and points their
// replay commands there.
func Collect(dir string, run *Run) error {
	for i := range run.Failures {
		failure := &run.Failures[i]
		name, saved := failure.savedName()
		if !saved {
			continue
		}
		content, err := os.ReadFile(failure.File)
		if err != nil {
			return err
		}
		failure.moveTo(filepath.Join(dir, failuresDir, name))
		if err := failure.Save(content); err != nil {
			return err
		}
	}
	return nil
}

var bareWord = regexp.MustCompile(`^[\w@%+:,./-]+$`)

// ShellWord quotes text, if it must, as one word of a POSIX shell command.
func ShellWord(text string) string {
	if bareWord.MatchString(text) {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
