package program

import (
	"path/filepath"
	"slices"
	"strings"

	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

// operate runs an operator's command, and holds it to the model's operation.
func (r *run) operate(a *action, call invocation, op protocol.Op) {
	r.expectOperation(r.bridge(a, call), op)
}

func (r *run) expectOperation(outcome commandline.Outcome, op protocol.Op) {
	want, reply := onModel(r.before.State, op)
	r.judge(commandline.Operation{Got: r.stored(), Want: want})
	if reply.Outcome != protocol.OK {
		r.expect(outcome, map[protocol.Outcome]commandline.Exit{protocol.Refused: commandline.Refused, protocol.Invalid: commandline.Usage}[reply.Outcome], nil)
		return
	}
	shown := fields{"epoch": want.Epoch, "writer": want.Writer, "transport_generation": want.Transport}
	if len(r.now.Events) == len(want.Events) { // Or else an executor has been racing with the command's report.
		shown["durability"] = model.Durability(int64(len(want.Events)), want.Replicas)
	}
	r.expect(outcome, commandline.OK, shown)
}

// stored returns the present state, which is empty if the database cannot be read.
func (r *run) stored() *protocol.State {
	if r.now.State == nil {
		return &protocol.State{}
	}
	return r.now.State
}

// migrated reports whether there is a database that opening would leave as it is.
func (r *run) migrated() bool {
	_, is := r.now.tables["bridge_needs"]
	return is
}

func (r *run) setWriter(a *action) {
	require(r.migrated())
	args := []string{"set-writer", a.operand}
	if a.has("accept-lag") {
		args = append(args, "--accept-lag")
	}
	r.operate(a, invocation{args: args}, &protocol.SetWriter{Writer: protocol.Writer(a.operand), AcceptLag: a.has("accept-lag")})
}

func (r *run) qualify(a *action) {
	require(r.migrated())
	op := &protocol.Qualify{Command: model.CommandNamed(a.operand), Evidence: a.option("evidence")}
	r.operate(a, invocation{args: []string{"qualify", a.operand, "--evidence", op.Evidence}}, op)
	if rows := r.now.tables["bridge_qualified"]; r.stored().Qualified == r.before.Qualified {
		r.expectNoChange()
	} else if len(rows) > 0 {
		r.expectArrival("the evidence", op.Evidence, rows[len(rows)-1]["evidence"])
	}
}

func (r *run) raiseTransport(a *action) {
	require(r.migrated())
	r.operate(a, invocation{args: []string{"raise-transport"}}, &protocol.RaiseTransport{})
}

// copyName returns the file that a step's operand names, however that is spelled. It is always inside the run's folder.
func (r *run) copyName(a *action) string {
	require(filepath.IsLocal(a.operand))
	return strings.NewReplacer(backupLink, backupFolder, linkFile, databaseFile).Replace(filepath.Clean(a.operand))
}

// replica returns a replica command on the step's file.
func (r *run) replica(a *action, verb string, flags ...string) invocation {
	path := a.operand
	if a.has("via") {
		path = "../" + path
	}
	return invocation{args: append([]string{"replica", verb, path}, flags...)}
}

// earlierCopy returns a file's rows if it is a sound copy of an earlier state of this store.
func (r *run) earlierCopy(name string) (copied snapshot, is bool) {
	if r.copies[name] {
		copied = r.readFile(name)
	}
	return copied, copied.State != nil && copied.tables.Precedes(r.now.tables) == nil
}

func (r *run) makeReplica(a *action) {
	require(r.migrated())
	name, call := r.copyName(a), r.replica(a, "make")
	if a.has("replace") {
		call = r.replica(a, "make", "--replace")
	}
	switch _, earlier := r.earlierCopy(name); {
	case filepath.Dir(name) != backupFolder:
		require(name == databaseFile || name == backupFolder || !r.exists(filepath.Dir(name)))
		r.refuses(a, call, commandline.Error)
	case r.exists(name) && !a.has("replace"), r.exists(name + "-wal"):
		r.refuses(a, call, commandline.Error)
	case r.exists(name) && !earlier:
		r.refuses(a, call, commandline.Refused)
	case a.has("store"): // The new copy is as damaged as the store, and must not get the name.
		require(r.server != nil)
		r.miscount(1)
		defer r.miscount(-1)
		r.operate(a, call, &protocol.VerifyReplica{Replica: protocol.Replica{Name: r.path(name)}, Damage: protocol.DamagedRow})
	default:
		call.own, r.copies[name] = []string{name}, true
		r.operate(a, call, &protocol.VerifyReplica{Replica: protocol.Replica{Name: r.path(name), Generation: int64(len(r.now.Events))}})
		r.judge(commandline.Survival{In: "the copy", Stored: r.before.tables, Found: r.readFile(name).tables})
	}
}

func (r *run) verifyReplica(a *action) {
	name := r.copyName(a)
	require(r.migrated())
	if name == databaseFile {
		r.refuses(a, r.replica(a, "verify"), commandline.Error)
		return
	}
	op := &protocol.VerifyReplica{Replica: protocol.Replica{Name: r.path(name)}, Damage: protocol.Foreign}
	if copied, earlier := r.earlierCopy(name); earlier {
		op.Generation, op.Damage = int64(len(copied.Events)), ""
	}
	r.operate(a, r.replica(a, "verify"), op)
}

func (r *run) restore(a *action) {
	name, call, mishap := r.copyName(a), r.replica(a, "restore"), a.option("database")
	// Whether a copy from between two restores counts would depend on the seconds at which they ran.
	require(!r.restored && filepath.Dir(name) == backupFolder && (r.migrated() || r.now.State == nil && mishap == ""))
	require(mishap == "" || r.server == nil && r.copies[name] && (mishap != "gone" || a.option("via") != "link"))
	require(r.now.State != nil || a.option("via") != "link")
	copied, earlier := r.earlierCopy(name)
	switch mishap {
	case "gone", "garbage":
		log := r.logOfKilledWriter()
		r.put(databaseFile, mishap)
		r.write(databaseFile+"-wal", log)
		r.before, earlier = snapshot{}, false
	case "ahead", "diverged": // As after a restore by a clock that was fast, and perhaps of an older copy.
		r.edit(databaseFile, "UPDATE bridge_counters SET transport_generation = transport_generation + 1e10")
		if mishap == "diverged" {
			r.edit(databaseFile, "UPDATE brain_events SET hash = 'another'")
			earlier = false
		}
		r.before = r.readFile(databaseFile)
	case "open":
		r.database = must(connect(r.path(databaseFile), "mode=rw"))
		defer r.database.close()
		check(r.database.conn.Exec("PRAGMA journal_mode = WAL; SELECT * FROM bridge_identity"))
	}
	switch {
	case r.server != nil || mishap == "open":
		r.refuses(a, call, commandline.Error)
	case copied.State == nil, r.before.State != nil && copied.tables["bridge_identity"][0]["id"] != r.before.tables["bridge_identity"][0]["id"]:
		r.refuses(a, call, commandline.Refused)
	default:
		r.restoreSound(a, call, copied, earlier)
	}
}

// logOfKilledWriter returns a -wal that holds commits. SQLite would apply them to any database of that name.
func (r *run) logOfKilledWriter() string {
	writer := must(connect(r.path(databaseFile), "mode=rw"))
	defer writer.close()
	check(writer.conn.Exec("PRAGMA journal_mode = WAL; UPDATE bridge_counters SET attempts = attempts + 1; UPDATE brain_head SET hash = 'lost'"))
	return r.content(databaseFile + "-wal")
}

func (r *run) restoreSound(a *action, call invocation, copied snapshot, earlier bool) {
	const kept = databaseFile + ".replaced-"
	call.own, r.restored = []string{kept + "*"}, true
	began, old := clock(), r.before
	outcome := r.bridge(a, call)
	r.expect(outcome, commandline.OK, nil)

	op := &protocol.Restore{}
	if old.State != nil {
		op.Above = old.Transport
	}
	want, _ := onModel(copied.State, op)
	if least := max(copied.Transport+1, op.Above+1, int64(began)); least <= r.stored().Transport && r.stored().Transport <= want.Transport {
		want.Transport = r.stored().Transport // It read the clock at some time in between.
	}
	want.Replicas = []protocol.Replica{{Name: r.path(r.copyName(a)), Generation: int64(len(copied.Events))}}
	r.judge(commandline.Operation{Got: r.stored(), Want: want})

	open := slices.DeleteFunc(slices.Clone(copied.Jobs), func(job protocol.Job) bool { return model.Terminal(job.State) })
	shown := fields{"generation": len(copied.Events), "authority": want.Authority, "transport_generation": want.Transport, "failed_jobs": len(open)}
	if earlier {
		shown["lost_events"], shown["lost_jobs"] = len(old.Events)-len(copied.Events), len(old.Jobs)-len(copied.Jobs)
	} else if old.State == nil {
		shown["lost_events"], shown["lost_jobs"] = nil, nil
	}
	r.expect(outcome, commandline.OK, shown)
	var replaced snapshot
	for name := range r.files() {
		if strings.HasPrefix(name, kept) && strings.HasSuffix(name, "Z") {
			replaced = r.readFile(name)
		}
	}
	r.judge(commandline.Survival{In: "the replaced file", Stored: old.tables, Found: replaced.tables})
	r.before = copied
	r.remove(sessionFolder) // Their agents may be lost, and would have to join again.
	clear(r.sessions)
}
