package valtown

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// cache is the remote imports of one val. Deno resolves and downloads them, into a folder of
// their own, and the graph that `deno info --json` prints says where each one is.
type cache struct {
	dir  string // Empty if this user has no place for caches.
	lock []byte // The val's deno.lock, if it has one.
	graph
	modules map[string]module
	listed  map[string]dependency // By the name as the val writes it.
}

type graph struct {
	Roots       []string
	Modules     []module
	Redirects   map[string]string
	NpmPackages map[string]struct{ LocalPath string }
}

type module struct {
	Specifier, Local, MediaType, NpmPackage, Error string
	Dependencies                                   []dependency
}

// source returns the text of a module. Deno keeps the headers of its download on a last line, which would spoil JSON.
func (m module) source() ([]byte, error) {
	text, err := os.ReadFile(m.Local)
	if end := bytes.LastIndex(text, []byte("\n// denoCacheMetadata=")); end >= 0 {
		text = text[:end]
	}
	return text, err
}

type dependency struct {
	Specifier string
	Code      struct{ Specifier, Error string }
}

const graphFile = "graph.json"

// openCache reads the cache of an adapter. Another lock file means other versions, and so another cache.
func openCache(file, lockFile string) (c *cache, err error) {
	c = &cache{}
	if c.lock, err = os.ReadFile(lockFile); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if caches, err := os.UserCacheDir(); err == nil {
		key := sha256.Sum256(append([]byte(file+"\x00"), c.lock...))
		c.dir = filepath.Join(caches, "bridgecheck", fmt.Sprintf("%x", key[:8]))
		// A cache that cannot be read is as good as none, since the advice for both is to fill it.
		if text, err := os.ReadFile(filepath.Join(c.dir, graphFile)); err == nil {
			_ = c.read(text)
		}
	}
	return c, nil
}

func (c *cache) read(text []byte) error {
	c.graph, c.modules, c.listed = graph{}, map[string]module{}, map[string]dependency{}
	if err := json.Unmarshal(text, &c.graph); err != nil {
		return fmt.Errorf("cannot read the output of deno info: %w", err)
	}
	for _, m := range c.Modules {
		c.modules[m.Specifier] = m
		if slices.Contains(c.Roots, m.Specifier) {
			for _, d := range m.Dependencies {
				c.listed[d.Specifier] = d
			}
		}
	}
	return nil
}

// find returns the module that a name leads to, which may be only the error of its download.
func (c *cache) find(name string) (module, bool) {
	if d, is := c.listed[name]; is && d.Code.Error != "" {
		return module{Error: d.Code.Error}, true
	} else if is {
		name = d.Code.Specifier
	}
	for range len(c.Redirects) {
		next, moved := c.Redirects[name]
		if !moved {
			break
		}
		name = next
	}
	m, found := c.modules[name]
	return m, found
}

// Cache downloads the remote imports of an adapter and its val, and returns the folder that holds
// them, or "" if there are none. It runs none of their code. Deno's messages go to log.
func Cache(ctx context.Context, file string, log io.Writer) (dir string, err error) {
	in, err := openImports(file)
	if err != nil {
		return "", err
	}
	in.cache = &cache{dir: in.cache.dir, lock: in.cache.lock}
	// Each round finds what the last one's modules import through a map.
	for wanted := []string(nil); ; dir = in.cache.dir {
		in.uncached = nil
		_, err := bundleVal(in)
		before := len(wanted)
		wanted = slices.Compact(slices.Sorted(slices.Values(append(wanted, in.uncached...))))
		if len(wanted) == before {
			return dir, err
		}
		if err := in.download(ctx, wanted, log); err != nil {
			return "", err
		}
	}
}

// download has Deno fetch some modules, with all that they import, and reads its graph.
func (in *imports) download(ctx context.Context, names []string, log io.Writer) error {
	c := in.cache
	deno, err := findDeno()
	if err != nil {
		return err
	} else if c.dir == "" {
		return errors.New("there is no folder for caches; set HOME or XDG_CACHE_HOME")
	}
	var list bytes.Buffer
	for _, name := range names {
		fmt.Fprintf(&list, "import %s;\n", quote(name))
	}
	// What the bundler takes from this machine leads nowhere, so that Deno does not download it.
	entries := map[string]string{}
	maps.Copy(entries, in.theirs.Imports)
	maps.Copy(entries, in.ours.Imports)
	for from, to := range entries {
		if isPath(to) {
			entries[from] = "./local/"
		}
	}
	config, err := json.Marshal(struct {
		NodeModulesDir string            `json:"nodeModulesDir"`
		Imports        map[string]string `json:"imports"`
	}{"auto", entries})
	write := func(name string, data []byte) error { return os.WriteFile(filepath.Join(c.dir, name), data, 0o600) }
	err = errors.Join(err, os.MkdirAll(c.dir, 0o700), write("imports.js", list.Bytes()), write("deno.json", config))
	if err == nil && c.lock != nil {
		err = write("deno.lock", c.lock)
	}
	if err != nil {
		return err
	}
	command := exec.CommandContext(ctx, deno, "info", "--json", "--allow-import", "--config", "deno.json", "imports.js")
	command.Dir, command.Env, command.Stderr = c.dir, slices.Concat(os.Environ(), denoEnv, []string{"DENO_DIR=" + filepath.Join(c.dir, "deno")}), log
	text, err := command.Output()
	if err != nil {
		return fmt.Errorf("the imports could not be downloaded, for the reason that Deno gives above: %w", err)
	}
	return errors.Join(c.read(text), write(graphFile, text))
}
