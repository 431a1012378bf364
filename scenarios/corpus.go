package scenarios

import (
	"bytes"
	"cmp"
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
	return g.ReadFolder(files, "scenarios", "")
}

// ReadFolder reads the corpus of a suite that is named by these flags. Its files lie in this folder of a checkout.
func (g *Grammar) ReadFolder(files fs.FS, folder, flags string) ([]*Scenario, error) {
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
		if corpus[i], err = g.Parse(folder+"/"+entry.Name(), bytes.NewReader(text)); err != nil {
			return nil, err
		}
		if corpus[i].FoundWith != flags { // It would pass on another subject, and so guard nothing.
			return nil, fmt.Errorf("%s was found with %s, and the corpus runs on the built-in bridge with %s",
				corpus[i].Name, cmp.Or(corpus[i].FoundWith, "no flag"), cmp.Or(flags, "no flag"))
		}
	}
	return corpus, nil
}
