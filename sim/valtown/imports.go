package valtown

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"

	"github.com/Masterminds/semver/v3"
	"github.com/evanw/esbuild/pkg/api"
)

// imports finds the modules of one val, on this machine alone.
type imports struct {
	file         string // The absolute path of the adapter.
	ours, theirs importMap
	cache        *cache

	mu       sync.Mutex
	uncached []string // The remote imports that the last bundle asked for, and the cache did not have.
}

func openImports(file string) (in *imports, err error) {
	if info, err := os.Stat(file); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, fmt.Errorf("%s is not a file; name the one that exports the adapter", file)
	}
	in = &imports{}
	if in.file, err = filepath.Abs(file); err != nil {
		return nil, err
	}
	// The bundler follows links, and names the other files by where they really are.
	dir, err := filepath.EvalSymlinks(filepath.Dir(in.file))
	if err != nil {
		return nil, err
	}
	in.file = filepath.Join(dir, filepath.Base(file))
	if in.ours, err = ourMap(); err != nil {
		return nil, err
	}
	if in.theirs, err = nearestMap(dir); err != nil {
		return nil, err
	}
	in.cache, err = openCache(in.file, filepath.Join(in.theirs.dir, "deno.lock"))
	return in, err
}

// url returns the address that a local file has on Val Town.
func (in *imports) url(file string) string {
	relative, _ := filepath.Rel(filepath.Dir(in.file), file) // Both are absolute.
	address, _ := url.JoinPath(valURL, (&url.URL{Path: filepath.ToSlash(relative)}).EscapedPath())
	return address
}

func inPackage(file string) bool { return strings.Contains(filepath.ToSlash(file), "/node_modules/") }

var (
	npmImport    = regexp.MustCompile(`^npm:/?(@[^@/]+/[^@/]+|[^@/]+)(?:@([^/]*))?(/.*)?$`)
	libsqlClient = regexp.MustCompile(`^(npm:/?|https://esm\.sh/)?@libsql/client(@[^/]*)?(/(web|http|ws|node))?$`)
)

// resolve finds an import. An empty result leaves it to esbuild, which finds paths.
func (in *imports) resolve(build api.PluginBuild, args api.OnResolveArgs) (api.OnResolveResult, error) {
	name := args.Path
	if args.Namespace == remote && (isPath(name) || strings.HasPrefix(name, "/")) {
		base, baseErr := url.Parse(args.Importer)
		relative, err := url.Parse(name)
		if err = errors.Join(baseErr, err); err != nil {
			return api.OnResolveResult{}, err
		}
		name = base.ResolveReference(relative).String()
	} else if args.PluginData != nil || isPath(name) {
		return api.OnResolveResult{}, nil
	}
	if mapped, found := in.ours.apply(name); found {
		name = mapped
	} else if mapped, found := in.theirs.apply(name); found && (!inPackage(args.Importer) || filepath.IsAbs(mapped)) {
		name = mapped // A package keeps its own versions of other packages, though a stub replaces them there too.
	}
	switch scheme, rest, hasScheme := strings.Cut(name, ":"); {
	case libsqlClient.MatchString(name):
		return api.OnResolveResult{Path: "libsql/package.ts", Namespace: ours}, nil
	case scheme == ours:
		return api.OnResolveResult{Path: rest, Namespace: ours}, nil
	case scheme == "node":
		return api.OnResolveResult{Path: name, Namespace: builtins}, nil
	case scheme == "data":
		return api.OnResolveResult{}, nil
	case filepath.IsAbs(name):
		return find(build, args, name, filepath.Dir(name), fmt.Errorf("%s is mapped to %s, which is not there", args.Path, name))
	case !hasScheme && inPackage(args.Importer):
		// esbuild knows when a package can do without a dependency that is missing.
		return find(build, args, name, args.ResolveDir, nil)
	case !hasScheme:
		return find(build, args, name, args.ResolveDir, fmt.Errorf(`%s is neither a path nor a URL; write npm:%[1]s, or map it under "imports" in deno.json`, name))
	}
	return in.resolveRemote(build, args, name)
}

func (in *imports) resolveRemote(build api.PluginBuild, args api.OnResolveArgs, name string) (api.OnResolveResult, error) {
	module, cached := in.cache.find(name)
	if cached && module.NpmPackage != "" {
		parts, dir := npmImport.FindStringSubmatch(module.Specifier), in.cache.NpmPackages[module.NpmPackage].LocalPath
		return find(build, args, parts[1]+parts[3], dir, fmt.Errorf("%s is not in the package %s", name, module.NpmPackage))
	} else if cached && module.Error == "" {
		return api.OnResolveResult{Path: module.Specifier, Namespace: remote}, nil
	}
	in.mu.Lock()
	in.uncached = append(in.uncached, name)
	in.mu.Unlock()
	if cached {
		return api.OnResolveResult{}, fmt.Errorf("%s could not be downloaded: %s", name, module.Error)
	}
	const advice = `run "bridgecheck cache" on the adapter, or map it to a local file under "imports" in deno.json`
	missing := fmt.Errorf("%s is not in the cache, and a check downloads nothing; %s", name, advice)
	parts := npmImport.FindStringSubmatch(name)
	if parts == nil {
		return api.OnResolveResult{}, missing
	}
	if version := installedVersion(args.ResolveDir, parts[1]); version != "" && !satisfies(version, parts[2]) {
		return api.OnResolveResult{}, fmt.Errorf("%s is not in the cache, and node_modules has version %s; %s", name, version, advice)
	}
	return find(build, args, parts[1]+parts[3], args.ResolveDir, missing)
}

// find asks esbuild for a file or an installed package, as seen from dir.
func find(build api.PluginBuild, args api.OnResolveArgs, name, dir string, missing error) (api.OnResolveResult, error) {
	switch found := build.Resolve(name, api.ResolveOptions{ResolveDir: dir, Kind: args.Kind, PluginData: true}); {
	case len(found.Errors) > 0:
		return api.OnResolveResult{}, missing
	case found.External:
		return api.OnResolveResult{Path: "node:" + name, Namespace: builtins}, nil
	case !found.SideEffects:
		return api.OnResolveResult{Path: found.Path, SideEffects: api.SideEffectsFalse}, nil
	default:
		return api.OnResolveResult{Path: found.Path}, nil
	}
}

// installedVersion returns the version of a package in the nearest node_modules, or "" if none states one.
func installedVersion(dir, name string) string {
	for previous := ""; dir != previous; previous, dir = dir, filepath.Dir(dir) {
		if text, err := os.ReadFile(filepath.Join(dir, "node_modules", name, "package.json")); err == nil {
			var manifest struct{ Version string }
			_ = json.Unmarshal(text, &manifest) // The bundler reports a manifest that it cannot read.
			return manifest.Version
		}
	}
	return ""
}

func satisfies(version, wanted string) bool {
	if wanted == "" || wanted == "latest" {
		return true
	}
	installed, versionErr := semver.NewVersion(version)
	allowed, rangeErr := semver.NewConstraint(wanted)
	return versionErr == nil && rangeErr == nil && allowed.Check(installed)
}
