package scenarios

import (
	"bytes"
	"embed"
	"fmt"
	"io/fs"
)

//go:embed *.scenario
var embedded embed.FS

// Extension ends the name of a scenario file.
const Extension = ".scenario"

// Corpus returns the scenarios of this folder, as they were when the program was built.
func Corpus() ([]*Scenario, error) { return readCorpus(embedded) }

func readCorpus(files fs.FS) ([]*Scenario, error) {
	entries, err := fs.ReadDir(files, ".")
	if err != nil {
		return nil, err
	}
	corpus := make([]*Scenario, len(entries))
	for i, entry := range entries {
		text, err := fs.ReadFile(files, entry.Name())
		if err != nil {
			return nil, err
		}
		if corpus[i], err = Parse("scenarios/"+entry.Name(), bytes.NewReader(text)); err != nil {
			return nil, err
		}
		if corpus[i].Target != "" { // It would pass on the built-in bridge, and so guard nothing.
			return nil, fmt.Errorf("%s was found with %s, and the corpus runs on the built-in bridge only", corpus[i].Name, corpus[i].Target)
		}
	}
	return corpus, nil
}
