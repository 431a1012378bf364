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
func (g *Grammar) Corpus() ([]*Scenario, error) { return g.readCorpus(embedded) }

func (g *Grammar) readCorpus(files fs.FS) ([]*Scenario, error) {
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
		if corpus[i], err = g.Parse("scenarios/"+entry.Name(), bytes.NewReader(text)); err != nil {
			return nil, err
		}
		if corpus[i].FoundWith != "" { // It would pass on the built-in bridge, and so guard nothing.
			return nil, fmt.Errorf("%s was found with %s, and the corpus runs on the built-in bridge with no flag", corpus[i].Name, corpus[i].FoundWith)
		}
	}
	return corpus, nil
}
