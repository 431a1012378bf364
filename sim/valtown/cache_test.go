package valtown_test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"path/filepath"
	"strings"
	"testing"

	"bridgecheck/sim/valtown"
)

// valThat returns a sound val, with some other files, that first runs some code. The code can call expect(got, want).
func valThat(t *testing.T, name, code string, files ...string) string {
	return write(t, append([]string{name, code + `
		export { adapter } from "./bridge.ts";
		function expect(got, want) { if (JSON.stringify(got) !== JSON.stringify(want)) throw new Error("got " + JSON.stringify(got)); }`,
		"bridge.ts", read(t, "examples/bridge.ts")}, files...)...)
}

// probe loads a val, and runs its setup and one poll.
func probe(t *testing.T, file string) error {
	s, err := subject(t, file, false)
	if err != nil {
		return err
	}
	return s.Probe()
}

func wantError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want an error with %q", err, want)
	}
}

// emptyCache gives the test a cache of its own.
func emptyCache(t *testing.T) {
	_, _ = subject(t, "examples/bridge.ts", false) // This skips the test if there is no Deno.
	t.Setenv("XDG_CACHE_HOME", t.TempDir())
}

func fill(t *testing.T, file string) {
	t.Helper()
	var log strings.Builder
	if _, err := valtown.Cache(t.Context(), file, &log); err != nil {
		t.Fatalf("%v\n%s", err, &log)
	}
}

// serveModules starts a loopback server of modules, which also stands for JSR, with three versions of @a/b.
func serveModules(t *testing.T) *httptest.Server {
	files := map[string]string{
		"/lib@2.0.0/mod.ts": `import { sqlite } from "https://esm.town/v/std/sqlite/main.ts";
			import data from "../data.json" with { type: "json" };
			export { version as inner } from "jsr:@a/b@1.0.0";
			export { stub } from "/replaced.ts";
			export const url: string = import.meta.url, sum = data.n + (await sqlite.execute("SELECT 2")).rows[0][0];`,
		"/data.json":          `{"n": 1}`,
		"/jsx/jsx-runtime":    `export const jsx = (tag, { children }) => "<" + tag + ">" + children;`,
		"/jsr/@a/b/meta.json": `{"versions": {"1.0.0": {}, "1.2.0": {}, "2.0.0": {}}}`,
	}
	for _, version := range []string{"1.0.0", "1.2.0", "2.0.0"} {
		source := fmt.Sprintf("export const version: string = %q;", version)
		files["/jsr/@a/b/"+version+"/mod.ts"] = source
		files["/jsr/@a/b/"+version+"_meta.json"] = fmt.Sprintf(`{"exports": {".": "./mod.ts"}, "manifest": {"/mod.ts": {"size": %d, "checksum": "sha256-%x"}}}`,
			len(source), sha256.Sum256([]byte(source)))
	}
	types := map[string]string{".ts": "application/typescript", ".json": "application/json", "": "text/javascript"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/lib" {
			http.Redirect(w, r, "/lib@2.0.0/mod.ts", http.StatusFound)
		} else if source, found := files[r.URL.Path]; found {
			w.Header().Set("Content-Type", types[path.Ext(r.URL.Path)])
			_, _ = io.WriteString(w, source)
		} else {
			http.NotFound(w, r)
		}
	}))
	t.Cleanup(server.Close)
	t.Setenv("JSR_URL", server.URL+"/jsr/")
	return server
}

func TestRemoteImportsComeFromTheCacheAlone(t *testing.T) {
	emptyCache(t)
	server := serveModules(t)
	file := valThat(t, "val.tsx", strings.ReplaceAll(`/** @jsxImportSource SERVER/jsx */
		import { inner, stub, sum, url } from "SERVER/lib";
		import { version } from "b";
		expect([inner, version, stub, sum, url, <p>hi</p>], ["1.0.0", "1.2.0", "2.0.0", 3, "SERVER/lib@2.0.0/mod.ts", "<p>hi"]);
		expect(await fetch("SERVER/data.json").catch((error) => error.name), "NotCapable");`, "SERVER", server.URL),
		"deno.jsonc", `{"imports": {"b": "jsr:@a/b@^1", /* A comment. */ "`+server.URL+`/replaced.ts": "./stub.ts"}}`,
		"stub.ts", `export { version as stub } from "jsr:@a/b@2";`)
	wantError(t, probe(t, file), server.URL+`/lib is not in the cache, and a check downloads nothing; run "bridgecheck cache"`)
	fill(t, file)
	server.Close()
	if err := probe(t, file); err != nil {
		t.Error(err)
	}
}

func TestTheValsLockFilePinsAVersion(t *testing.T) {
	emptyCache(t)
	serveModules(t)
	file := valThat(t, "val.ts", `import { version } from "jsr:@a/b@^1"; expect(version, "1.0.0");`)
	fill(t, file)
	wantError(t, probe(t, file), `got "1.2.0"`)

	dir, err := valtown.Cache(t.Context(), valThat(t, "val.ts", `import "jsr:@a/b@1.0.0";`), io.Discard)
	if err != nil {
		t.Fatal(err)
	}
	lock := strings.Replace(read(t, filepath.Join(dir, "deno.lock")), `"jsr:@a/b@1.0.0"`, `"jsr:@a/b@1"`, 1)
	if err := os.WriteFile(filepath.Join(filepath.Dir(file), "deno.lock"), []byte(lock), 0o666); err != nil {
		t.Fatal(err)
	}
	wantError(t, probe(t, file), "is not in the cache")
	fill(t, file)
	if err := probe(t, file); err != nil {
		t.Error(err)
	}
}

func TestAnImportThatCannotBeDownloadedIsNamed(t *testing.T) {
	emptyCache(t)
	for _, name := range []string{serveModules(t).URL + "/missing.ts", "jsr:@a/b@3"} {
		_, err := valtown.Cache(t.Context(), valThat(t, "val.ts", "\nimport '"+name+"';"), io.Discard)
		wantError(t, err, "val.ts:2: "+name+" could not be downloaded")
	}
}

func TestAnInstalledPackageMustHaveThePinnedVersion(t *testing.T) {
	t.Parallel()
	for wanted, fits := range map[string]bool{"": true, "@3": true, "@^3.1": true, "@3.25.0": true, "@3.22.4": false, "@~3.22": false, "@next": false} {
		_, err := subject(t, valThat(t, "val.ts", `import "npm:zod`+wanted+`";`,
			"node_modules/zod/package.json", `{"version": "3.25.0"}`, "node_modules/zod/index.js", ""), false)
		if !fits {
			wantError(t, err, "node_modules has version 3.25.0")
		} else if err != nil {
			t.Error(err)
		}
	}
}

func needNpm(t *testing.T) {
	if os.Getenv("BRIDGECHECK_TEST_NPM") == "" {
		t.Skip("this test downloads packages from npm; set BRIDGECHECK_TEST_NPM=1 to run it")
	}
	emptyCache(t)
}

func TestPackagesFromNpmHaveTheirPinnedVersions(t *testing.T) {
	needNpm(t)
	file := valThat(t, "val.tsx", `/** @jsxImportSource npm:preact@10.24.3 */
		import { sqlite } from "https://esm.town/v/std/sqlite/main.ts";
		import { z as older } from "npm:zod@3.22.4";
		import { z as newer } from "npm:zod@3.23.8";
		import ms from "npm:ms@2.1.2";
		import { drizzle } from "npm:drizzle-orm@0.44.5/libsql/web";
		import { sqliteTable, text } from "npm:drizzle-orm@0.44.5/sqlite-core";
		expect(["base64" in older.string(), "base64" in newer.string(), ms(1000), (<p />).type], [false, true, "1s", "p"]);
		await sqlite.execute("CREATE TABLE IF NOT EXISTS kv AS SELECT 'a' AS key, 'b' AS value");
		expect(await drizzle(sqlite).select().from(sqliteTable("kv", { key: text("key"), value: text("value") })).all(), [{ key: "a", value: "b" }]);`)
	fill(t, file)
	if err := probe(t, file); err != nil {
		t.Error(err)
	}
}

func TestAValWithPackagesIsTheSameBundleInEveryFolder(t *testing.T) {
	needNpm(t)
	var bundles []string
	for range 2 {
		file := valThat(t, "val.ts", `import ms from "npm:ms@2.1.2"; ms(1);`)
		fill(t, file)
		program, err := valtown.Program(file)
		if err != nil {
			t.Fatal(err)
		}
		bundles = append(bundles, string(program.Preamble))
	}
	if bundles[0] != bundles[1] {
		t.Error("the bundles differ, so the shards of two checkouts would not merge")
	}
}
