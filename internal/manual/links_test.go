package manual

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	link        = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\pL\pN _-]`)
	mention     = regexp.MustCompile(`\bdocs/[\w/-]+\.(md|ya?ml|png)(#[\w-]+)?`)
)

func allPages(t *testing.T) []string { return glob(t, "*.md", "docs/*.md", "docs/*/*.md") }

// follow reports why a relative link leads nowhere. It spells anchors as GitHub does.
func follow(t *testing.T, from, target string) error {
	file, anchor, _ := strings.Cut(target, "#")
	path := from
	if file != "" {
		path = filepath.Join(filepath.Dir(from), file)
	}
	if _, err := os.Stat(path); err != nil || anchor == "" {
		return err
	}
	prose, _ := readPage(t, path)
	for _, match := range heading.FindAllStringSubmatch(prose, -1) {
		if anchor == strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-") {
			return nil
		}
	}
	return fmt.Errorf("%s has no heading for #%s", path, anchor)
}

func TestEveryRelativeLinkLeadsSomewhere(t *testing.T) {
	for _, page := range allPages(t) {
		prose, _ := readPage(t, page)
		for _, match := range link.FindAllStringSubmatch(prose, -1) {
			if strings.HasPrefix(match[1], "https://") {
				continue
			}
			if err := follow(t, page, match[1]); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
	}
}

func TestTheREADMEListsEveryPage(t *testing.T) {
	readme, _ := readPage(t, filepath.Join(root, "README.md"))
	for _, page := range glob(t, "docs/*.md", "docs/*/*.md") {
		if name := strings.TrimPrefix(filepath.ToSlash(page), root+"/"); !strings.Contains(readme, "("+name+")") {
			t.Errorf("README.md has no link to %s", name)
		}
	}
}

func TestEveryPageThatTheCodeNamesExists(t *testing.T) {
	for _, folder := range glob(t, ".github", "Makefile", "cmd", "docs/*.y*ml", "field", "impl", "internal", "model", "properties", "reports", "scenarios", "sim") {
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err != nil || entry.IsDir() || !slices.Contains([]string{"", ".go", ".ts", ".txt", ".bugs", ".yml", ".yaml"}, filepath.Ext(path)) {
				return err
			}
			content, err := os.ReadFile(path)
			for _, name := range mention.FindAllString(string(content), -1) {
				if err := follow(t, filepath.Join(root, "README.md"), name); err != nil {
					t.Errorf("%s: %v", path, err)
				}
			}
			return err
		})
		if err != nil {
			t.Error(err)
		}
	}
}
