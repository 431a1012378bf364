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

	"github.com/evanw/esbuild/pkg/api"
)

// The namespaces of modules that are not the user's files.
const (
	ours     = "bridgecheck"
	builtins = "builtin"
)

func bundleDriver() ([]byte, error) {
	return bundle(api.BuildOptions{Stdin: &api.StdinOptions{Contents: `import "bridgecheck:driver.ts"`}, MinifyWhitespace: true}, nil)
}

// bundleVal returns a module whose default export loads the val, and returns its exports.
func bundleVal(file string) ([]byte, error) {
	maps, err := importMaps(filepath.Dir(file))
	if err != nil {
		return nil, err
	}
	// A relative name keeps the bundle, whose hash identifies the val, the same in every checkout.
	name, _ := json.Marshal("./" + filepath.Base(file)) // A string always encodes.
	return bundle(api.BuildOptions{
		Stdin:         &api.StdinOptions{Contents: fmt.Sprintf("import * as val from %s; __host.exports = val", name), ResolveDir: filepath.Dir(file)},
		Banner:        map[string]string{"js": "export default async function (__host) {"},
		Footer:        map[string]string{"js": "}"},
		AbsWorkingDir: filepath.Dir(file), Sourcemap: api.SourceMapInline, SourcesContent: api.SourcesContentExclude,
		SourceRoot: "val:/", // Deno names a frame's file only if that is a URL.
		// This keeps a stray tsconfig.json in some folder above from applying.
		TsconfigRaw: "{}",
	}, maps)
}

func bundle(options api.BuildOptions, maps []importMap) ([]byte, error) {
	options.Bundle, options.Format, options.LogLevel = true, api.FormatESModule, api.LogLevelSilent
	options.Plugins = []api.Plugin{{Name: "imports", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `^[^./]`}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return resolve(build, args, maps)
		})
		build.OnResolve(api.OnResolveOptions{Filter: `^\./`, Namespace: ours}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: path.Clean(args.Path), Namespace: ours}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: ours}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			text, err := runtime.ReadFile("runtime/" + args.Path)
			return api.OnLoadResult{Contents: new(string(text)), Loader: api.LoaderTS}, err
		})
		// An import statement cannot stand in a function.
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: builtins}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: new(fmt.Sprintf("module.exports = __host.builtin(%q)", args.Path))}, nil
		})
	}}}
	result := api.Build(options)
	var problems []error
	for _, problem := range result.Errors[:min(len(result.Errors), 10)] {
		if at := problem.Location; at != nil {
			problem.Text = fmt.Sprintf("%s:%d: %s", at.File, at.Line, problem.Text)
		}
		problems = append(problems, errors.New(problem.Text))
	}
	if len(problems) > 0 {
		return nil, errors.Join(problems...)
	}
	return result.OutputFiles[0].Contents, nil
}

var (
	// Val Town pins an import with ?v=N, or with @N-branch after the val's name.
	pin        = regexp.MustCompile(`\?.*$|@\d+-[^/?]+`)
	npmPackage = regexp.MustCompile(`^npm:/?(@?[^@/]+(?:/[^@/]+)?)(?:@[^/]*)?(/.*)?$`)
)

// resolve finds an import that is not a path.
func resolve(build api.PluginBuild, args api.OnResolveArgs, maps []importMap) (api.OnResolveResult, error) {
	name := args.Path
	if args.PluginData != nil || filepath.IsAbs(name) {
		return api.OnResolveResult{}, nil
	}
	for _, m := range maps {
		if mapped, found := m.apply(name); found {
			name = mapped
			break
		}
	}
	switch scheme, rest, hasScheme := strings.Cut(name, ":"); {
	case scheme == ours:
		return api.OnResolveResult{Path: rest, Namespace: ours}, nil
	case scheme == "node":
		return api.OnResolveResult{Path: name, Namespace: builtins}, nil
	case scheme == "npm" || !hasScheme || filepath.IsAbs(name):
		found := build.Resolve(npmPackage.ReplaceAllString(name, "$1$2"), api.ResolveOptions{ResolveDir: args.ResolveDir, Kind: args.Kind, PluginData: true})
		if len(found.Errors) == 0 {
			return api.OnResolveResult{Path: found.Path, External: found.External}, nil
		} else if filepath.IsAbs(name) {
			return api.OnResolveResult{}, fmt.Errorf("%s is mapped to %s, which is not there", args.Path, name)
		}
		return api.OnResolveResult{}, fmt.Errorf("%s is not installed, and nothing is fetched; run npm install for it in the val's folder", name)
	}
	return api.OnResolveResult{}, fmt.Errorf(`%s is remote, and nothing is fetched; map it to a local copy or a stub, under "imports" in deno.json`, name)
}

// importMap is the "imports" of an import map. Its paths start from dir, or name our runtime if that is empty.
type importMap struct {
	Imports map[string]string
	dir     string
}

// importMaps returns ours, and then that of the nearest deno.json, if there is one.
func importMaps(dir string) ([]importMap, error) {
	maps := []importMap{{}}
	text, err := runtime.ReadFile("runtime/import_map.json")
	if err = errors.Join(err, json.Unmarshal(text, &maps[0])); err != nil {
		return nil, err
	}
	for previous := ""; dir != previous; previous, dir = dir, filepath.Dir(dir) {
		file, theirs := filepath.Join(dir, "deno.json"), importMap{dir: dir}
		text, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		if err := json.Unmarshal(bytes.TrimPrefix(text, []byte("\ufeff")), &theirs); err != nil {
			return nil, fmt.Errorf("%s must be plain JSON, with no comments: %w", file, err)
		}
		return append(maps, theirs), nil
	}
	return maps, nil
}

// apply maps a name by its longest entry. One that ends in a slash is a prefix.
func (m importMap) apply(name string) (mapped string, found bool) {
	longest := ""
	for _, name := range []string{name, pin.ReplaceAllString(name, "")} {
		for from, to := range m.Imports {
			if rest, has := strings.CutPrefix(name, from); has && len(from) > len(longest) && (rest == "" || strings.HasSuffix(from, "/")) {
				longest, mapped = from, to+pin.ReplaceAllString(rest, "")
			}
		}
	}
	if strings.HasPrefix(mapped, ".") && m.dir == "" {
		mapped = ours + ":" + path.Clean(mapped)
	} else if strings.HasPrefix(mapped, ".") {
		mapped = filepath.Join(m.dir, mapped)
	}
	return mapped, longest != ""
}
