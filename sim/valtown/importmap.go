package valtown

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tailscale/hujson"
)

// importMap is the "imports" of an import map. Its paths start from dir, or name our runtime if that is empty.
type importMap struct {
	Imports map[string]string
	dir     string
}

// ourMap puts our runtime in the place of Val Town's SQLite clients.
func ourMap() (m importMap, err error) {
	text, err := runtime.ReadFile("runtime/import_map.json")
	return m, errors.Join(err, json.Unmarshal(text, &m))
}

// nearestMap returns the map of the nearest Deno configuration in or above start, or an empty one.
func nearestMap(start string) (importMap, error) {
	for previous, dir := "", start; dir != previous; previous, dir = dir, filepath.Dir(dir) {
		for _, name := range []string{"deno.json", "deno.jsonc"} {
			file, m := filepath.Join(dir, name), importMap{dir: dir}
			text, err := os.ReadFile(file)
			if errors.Is(err, fs.ErrNotExist) {
				continue
			}
			if err == nil {
				text, err = hujson.Standardize(bytes.TrimPrefix(text, []byte("\ufeff")))
			}
			if err == nil {
				err = json.Unmarshal(text, &m)
			}
			if err != nil {
				return m, fmt.Errorf("%s: %w", file, err)
			}
			return m, nil
		}
	}
	return importMap{dir: start}, nil
}

// pin matches how Val Town pins an import: with ?v=N, or with @N-branch after the val's name.
var pin = regexp.MustCompile(`\?.*$|@\d+-[^/?]+`)

func isPath(name string) bool { return strings.HasPrefix(name, ".") || filepath.IsAbs(name) }

// apply maps a name by its longest entry. An entry is a prefix if it ends in a slash, or names a package.
// A local copy stands for every version, so a pin does not hide a name from its entry.
func (m importMap) apply(name string) (mapped string, found bool) {
	longest := ""
	for _, spelling := range []string{name, pin.ReplaceAllString(name, "")} {
		for from, to := range m.Imports {
			rest, has := strings.CutPrefix(spelling, from)
			isPackage := strings.HasPrefix(to, "npm:") || strings.HasPrefix(to, "jsr:")
			matches := has && (rest == "" || strings.HasSuffix(from, "/") || isPackage && rest[0] == '/')
			if !matches || len(from) <= len(longest) {
				continue
			}
			if isPath(to) {
				rest = pin.ReplaceAllString(rest, "")
			}
			longest, mapped = from, to+rest
		}
	}
	if strings.HasPrefix(mapped, ".") && m.dir == "" {
		mapped = ours + ":" + path.Clean(mapped)
	} else if strings.HasPrefix(mapped, ".") {
		mapped = filepath.Join(m.dir, mapped)
	}
	return mapped, longest != ""
}
