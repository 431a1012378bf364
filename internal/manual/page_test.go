// Package manual tests the README and the pages below docs.
package manual

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

const root = "../.."

// A block is fenced code. Its mark is the word after the language, which GitHub does not show.
type block struct{ language, mark, text string }

var fence = regexp.MustCompile("(?ms)^```(\\w*) ?(\\S*)\n(.*?)^```$")

// readPage returns a page's text outside its blocks, and the blocks.
func readPage(t *testing.T, path string) (prose string, blocks []block) {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	text := strings.ReplaceAll(string(content), "\r\n", "\n")
	for _, match := range fence.FindAllStringSubmatch(text, -1) {
		blocks = append(blocks, block{language: match[1], mark: match[2], text: match[3]})
	}
	return fence.ReplaceAllString(text, ""), blocks
}

// glob returns the files that match the patterns, each of which must match some.
func glob(t *testing.T, patterns ...string) (paths []string) {
	t.Helper()
	for _, pattern := range patterns {
		found, err := filepath.Glob(filepath.Join(root, pattern))
		if len(found) == 0 {
			t.Fatalf("no file matches %s: %v", pattern, err)
		}
		paths = append(paths, found...)
	}
	return paths
}
