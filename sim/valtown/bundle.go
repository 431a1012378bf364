package valtown

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/evanw/esbuild/pkg/api"
)

// The namespaces of modules that are not files.
const (
	ours     = "bridgecheck"
	builtins = "builtin"
	remote   = "remote"
)

// valURL is where the val's files appear to be, as in import.meta.url.
const valURL = "https://esm.town/v/me/val/"

// noTsconfig keeps a stray tsconfig.json in some folder above from applying.
const noTsconfig = "{}"

func bundleDriver() ([]byte, error) {
	files, err := bundle(api.BuildOptions{Stdin: &api.StdinOptions{Contents: `import "bridgecheck:driver.ts"`}, MinifyWhitespace: true}, &imports{})
	if err != nil {
		return nil, err
	}
	return files[0].Contents, nil
}

// bundleVal returns a module whose default export loads the val, and gives its exports to the host.
// Its hash identifies the val, so it names no path that differs from one checkout to the next.
func bundleVal(in *imports) ([]byte, error) {
	dir := filepath.Dir(in.file)
	files, err := bundle(api.BuildOptions{
		Stdin:         &api.StdinOptions{Contents: fmt.Sprintf("import * as val from %s; __host.exports = val", quote("./"+filepath.Base(in.file))), ResolveDir: dir},
		Banner:        map[string]string{"js": "export default async function (__host) {"},
		Footer:        map[string]string{"js": "}"},
		AbsWorkingDir: dir, Outfile: "val.js", Sourcemap: api.SourceMapExternal, SourcesContent: api.SourcesContentExclude,
		SourceRoot: "val:/", // Deno names a frame's file only if that is a URL.
		// These pick the same file of a package as Deno does.
		Platform: api.PlatformNode, Conditions: []string{"deno"},
		KeepNames: true, TsconfigRaw: noTsconfig,
	}, in)
	if err != nil {
		return nil, err
	}
	sourceMap, code := files[0].Contents, files[1].Contents
	if cacheDir, err := filepath.Rel(dir, in.cache.dir); err == nil {
		from, to := []byte(filepath.ToSlash(cacheDir)), []byte("cache")
		sourceMap, code = bytes.ReplaceAll(sourceMap, from, to), bytes.ReplaceAll(code, from, to)
	}
	return base64.StdEncoding.AppendEncode(append(code, "//# sourceMappingURL=data:application/json;base64,"...), sourceMap), nil
}

func bundle(options api.BuildOptions, in *imports) ([]api.OutputFile, error) {
	options.Bundle, options.Format, options.LogLevel = true, api.FormatESModule, api.LogLevelSilent
	options.Plugins = []api.Plugin{{Name: "imports", Setup: func(build api.PluginBuild) {
		build.OnResolve(api.OnResolveOptions{Filter: `^\.`, Namespace: ours}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return api.OnResolveResult{Path: path.Join(path.Dir(args.Importer), args.Path), Namespace: ours}, nil
		})
		build.OnResolve(api.OnResolveOptions{Filter: "."}, func(args api.OnResolveArgs) (api.OnResolveResult, error) {
			return in.resolve(build, args)
		})
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: ours}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			text, err := runtime.ReadFile("runtime/" + args.Path)
			return api.OnLoadResult{Contents: new(string(text)), Loader: api.LoaderTS}, err
		})
		// An import statement cannot stand in a function.
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: builtins}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			return api.OnLoadResult{Contents: new(fmt.Sprintf("module.exports = __host.builtin(%s)", quote(args.Path)))}, nil
		})
		build.OnLoad(api.OnLoadOptions{Filter: ".", Namespace: remote}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			module := in.cache.modules[args.Path]
			if mediaLoaders[module.MediaType] == api.LoaderNone {
				return api.OnLoadResult{}, fmt.Errorf("%s is not JavaScript, TypeScript or JSON", args.Path)
			}
			source, err := module.source()
			return load(string(source), args.Path, mediaLoaders[module.MediaType]), err
		})
		build.OnLoad(api.OnLoadOptions{Filter: `\.(m?[jt]s|[jt]sx)$`, Namespace: "file"}, func(args api.OnLoadArgs) (api.OnLoadResult, error) {
			// Deno leaves the code of a package as it is, and esbuild then tells CommonJS from a module itself.
			if inPackage(args.Path) {
				return api.OnLoadResult{}, nil
			}
			source, err := os.ReadFile(args.Path)
			return load(string(source), in.url(args.Path), fileLoaders[filepath.Ext(args.Path)]), err
		})
	}}}
	result := api.Build(options)
	var problems []error
	for _, problem := range result.Errors[:min(len(result.Errors), 10)] {
		if at := problem.Location; at != nil {
			problem.Text = fmt.Sprintf("%s:%d: %s", strings.TrimPrefix(at.File, remote+":"), at.Line, problem.Text)
		}
		problems = append(problems, errors.New(problem.Text))
	}
	return result.OutputFiles, errors.Join(problems...)
}

var (
	fileLoaders = map[string]api.Loader{
		".js": api.LoaderJS, ".mjs": api.LoaderJS, ".jsx": api.LoaderJSX, ".ts": api.LoaderTS, ".mts": api.LoaderTS, ".tsx": api.LoaderTSX,
	}
	mediaLoaders = map[string]api.Loader{
		"JavaScript": api.LoaderJS, "Mjs": api.LoaderJS, "JSX": api.LoaderJSX, "TypeScript": api.LoaderTS, "Mts": api.LoaderTS, "TSX": api.LoaderTSX,
		"Json": api.LoaderJSON,
	}
)

// load prepares a module. Its import.meta and its kind of JSX are its own, while a bundle has only
// one setting for each, so a module that has either is compiled by itself first.
func load(source, url string, loader api.Loader) api.OnLoadResult {
	asIs := api.OnLoadResult{Contents: &source, Loader: loader}
	hasPragma := strings.Contains(source, "@jsxImportSource")
	if loader == api.LoaderJSON || !hasPragma && !strings.Contains(source, "import.meta") {
		return asIs
	}
	options := api.TransformOptions{
		Loader: loader, Sourcefile: path.Base(url), Sourcemap: api.SourceMapInline, TsconfigRaw: noTsconfig,
		Define: map[string]string{"import.meta": "__meta"}, Banner: fmt.Sprintf("const __meta = __host.meta(%s);", quote(url)),
	}
	if hasPragma {
		options.JSX = api.JSXAutomatic
	}
	compiled := api.Transform(source, options)
	if len(compiled.Errors) > 0 {
		return asIs // The bundler meets the same errors, and names their place.
	}
	return api.OnLoadResult{Contents: new(string(compiled.Code)), Loader: api.LoaderJS}
}

// quote returns a JavaScript string.
func quote(text string) []byte {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return quoted
}
