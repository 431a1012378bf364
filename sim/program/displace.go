package program

import (
	"net/http"
	"os"
	"strings"
	"time"

	"bridgecheck/properties/commandline"
)

// touch does to the served database what must not halt its server.
func (r *run) touch(*action) {
	require(r.server != nil)
	defer r.remove("hard-link.db")
	check(os.Link(r.path(databaseFile), r.path("hard-link.db")))
	check(os.Chtimes(r.path(databaseFile), time.Time{}, time.Unix(int64(len(r.Steps)), 0)))
	r.expectStatus(r.send("GET /fabric", r.server.token, ""), http.StatusOK)
}

// displace takes a file from under a server, which must halt and save its rows. The run goes on with what was saved.
func (r *run) displace(a *action) {
	require(r.server != nil && !r.server.awaitsJob)
	r.stopWorker()
	r.database.close()
	const intruder = "intruder.db"
	r.put(intruder, "stranger")
	how, content := a.option("how"), r.content(intruder)
	switch how {
	case "rename":
		check(os.Rename(r.path(databaseFile), r.path("renamed.db")))
	case "replace":
		check(os.Rename(r.path(intruder), r.path(databaseFile)))
	case "overwrite", "scribble": // An overwrite is promised to be seen only if it changes the size or the start.
		if content += strings.Repeat("\x00", 1<<20); how == "scribble" {
			content, how = content[:must(os.Stat(r.path(databaseFile))).Size()], "overwrite"
		}
		file := must(os.OpenFile(r.path(databaseFile), os.O_WRONLY, 0))
		defer file.Close()
		must(file.WriteString(content))
	case "wal", "shm":
		r.remove(databaseFile + "-" + how)
	default:
		r.remove(databaseFile)
	}
	r.expectStatus(r.send("POST /jobs", r.server.token, bodies["POST /jobs"]), http.StatusServiceUnavailable)
	r.expectStatus(r.send("GET /health", "", ""), http.StatusServiceUnavailable)
	r.judge(commandline.Report{Body: encode(r.metrics()), Want: fields{"bridge_executor_healthy": 0}})
	r.server.own = append(r.server.own, databaseFile+".rescued-*")
	r.shutDown(r.server, false, commandline.Error)
	r.server = nil

	switch how {
	case "replace", "overwrite":
		r.expectArrival("the size of the file that took the database's name, and whether it is the same", []any{len(content), true},
			[]any{len(r.content(databaseFile)), r.content(databaseFile) == content})
	case "wal", "shm":
		r.judge(commandline.Survival{In: "the database", Stored: r.before.tables, Found: r.readFile(databaseFile).tables})
		r.remove(databaseFile+"-wal", databaseFile+"-shm")
	}
	if log := databaseFile + "-wal"; r.exists(log) { // SQLite would apply it to the next database of that name.
		r.judge(commandline.FileChanges{After: commandline.Folder{log: r.files()[log]}})
	}
	r.remove(databaseFile)
	for name := range r.files() {
		if strings.HasPrefix(name, databaseFile+".rescued-") && !strings.HasSuffix(name, ".log") {
			check(os.Rename(r.path(name), r.path(databaseFile)))
		}
	}
	if r.settle(); how == "overwrite" { // Nothing could be saved.
		r.before = snapshot{}
	}
	r.judge(commandline.Survival{In: "the rescued copy", Stored: r.before.tables, Found: r.now.tables})
}
