package program

import (
	"maps"
	"slices"
	"strings"

	"bridgecheck/properties/commandline"
)

// agents lets two agents work through some tasks.
func (g *generator) agents() {
	g.submit(4)
	first := g.name()
	agents := []string{first, pick(g, strings.ToUpper(first)+"x", strings.ToUpper(first), "bob")}
	for _, needs := range []string{`[]`, `["go"]`, `[]`, `["gpu"]`} {
		g.brain(g.task(g.name(), "--requires", needs)...)
	}
	for i, agent := range agents {
		broken := deal(g.round+uint64(i), 1, []string{"", "", "chain=broken"})[0]
		join := []string{"workstream=site", g.maybe("role=" + g.odd()), g.maybe("capability=go, é"), g.maybe("provider=" + g.odd()), g.maybe("lease-seconds=86400")}
		g.do("join", agent, join...)
		for _, verb := range g.dice.Perm(4) {
			named, task := pick(g, "agent="+agent, "agent="+agent, ""), "t2"
			if held := heldBy(g.now.State, agent); held != nil {
				task = held.ID
			}
			switch verb {
			case 0:
				g.do("claim", "", named)
			case 1:
				g.do("renew", "", named)
			case 2:
				g.do("finish", pick(g, task, "t1"), named, "evidence=missing", "result=r")
				g.do("finish", "t1", named, "result=r")
			default:
				g.do("finish", task, "agent="+agent, "result="+g.odd(), pick(g, "evidence=files", "evidence=files", ""), broken)
				g.do("finish", task, named, "result=again")
			}
		}
		g.do("join", agent, pick(g, join, []string{"workstream=other"}, []string{"workstream=site", "capability=human_authority_approval"})...)
	}
	g.do("fabric", "")
	g.do("leave", "", "agent="+agents[0])
	g.do("claim", "", "agent="+agents[0])
	g.do("claim", "")
	g.do("job", "1000", g.maybe("wait=60"))
}

// spelled returns one of the paths of a copy.
func (g *generator) spelled(file string) string {
	return pick(g, backupFolder+"/", backupLink+"/", "./"+otherFolder+"/../"+backupFolder+"/") + file
}

// replicas makes copies at several moments, restores one, and tries the others on what that leaves.
func (g *generator) replicas() {
	for _, kind := range deal(g.round, 4, fileKinds) {
		g.do("place", g.spelled("x.db"), "as="+kind)
		g.do("replica-verify", g.spelled("x.db"))
		g.do("replica-make", g.spelled("x.db"), "replace=yes")
	}
	g.do("replica-make", pick(g, databaseFile, linkFile, backupFolder, "missing/a.db"), "replace=yes")
	g.do("replica-make", g.spelled("a.db"))
	g.brain(g.task(g.name())...)
	g.do("replica-make", g.spelled("a.db"))
	g.do("serve", "", "executor=no")
	g.brain("status")
	g.do("replica-make", g.spelled("b.db"))
	g.do("replica-restore", g.spelled("a.db"))
	g.do("serve", "")
	g.brain(pick(g, g.task(g.name()), []string{"status"})...)
	g.do("replica-make", g.spelled("c.db"))
	g.do("replica-make", g.spelled("c.db"), "replace=yes", "store=damaged")
	g.do("replica-make", g.spelled("a.db"), g.maybe("replace=yes"))
	g.do("stop", "", g.maybe("how=kill"))
	g.do("place", g.spelled("x.db"), "as="+deal(g.round, 1, fileKinds[1:])[0])
	g.do("replica-restore", g.spelled("x.db"))
	for _, via := range []string{"", "via=link"} {
		g.do("replica-restore", g.spelled("b.db"), "database=open", via)
	}
	g.do("replica-restore", g.spelled("b.db"), "database="+deal(g.round, 1, []string{"diverged", "gone", "ahead", "garbage"})[0])
	g.do("serve", "")
	g.showJobs()
	g.do("replica-make", g.spelled("c.db"), "replace=yes")
	g.brain(g.task(g.name())...)
	for _, file := range []string{"a.db", "c.db"} {
		g.do("replica-verify", g.spelled(file))
	}
	g.do("place", g.spelled("b.db"), "as=nothing")
	g.do("replica-verify", g.spelled("b.db"))
}

// hostWorker hands the jobs to remote workers: first to the harness, and then to bridge worker.
func (g *generator) hostWorker() {
	g.do("read", "/brain/JOIN_PROTOCOL.md")
	g.do("set-writer", "host_bridge")
	g.do("serve", "", "executor=no")
	g.do("replica-make", g.spelled("a.db"))
	g.do("set-writer", "host_bridge", g.maybe("accept-lag=yes"))
	g.do("health", "")
	g.do("join", "ann", "workstream=site")
	for _, then := range []string{"", "fail", "hold"} {
		g.brain("status")
		g.do("poll", "", "then="+then)
	}
	g.brain("claim", "--agent", "nobody")
	g.submit(2)
	g.do("poll", "")
	g.do("scrape", "")
	g.showJobs()
	g.do("raise-transport", "")
	g.do("worker", "", "token="+pick(g, "wrong", "none"))
	g.do("worker", "")
	paths := append(slices.Sorted(maps.Keys(texts)), escapingLink, "/brain/artifacts/a b", "/brain/artifacts/missing", "/brain/artifacts/../private.md")
	for _, path := range deal(g.round, 8, paths) {
		g.do("read", path)
	}
	g.submit(1)
	g.do("health", "")
	g.do("qualify", pick(g, "add-claim", "checkpoint"), "evidence=again")
	g.do("set-writer", "val_native", g.maybe("accept-lag=yes"))
	g.do("stop", "")
}

// mishaps starts and stops servers, on files and with settings that are not as they should be.
func (g *generator) mishaps() {
	for _, words := range deal(g.round, 6, badUsage) {
		g.do("misuse", "", append([]string{"--"}, strings.Fields(words)...)...)
	}
	others := []string{"newer", "foreign", "garbage", "foreign-versioned", "nothing", "foreign-empty", "dangling"}
	for _, try := range deal(g.round, 7, pairs(others, []string{"", "serve", "restore"})) {
		g.do("open", try[0], "with="+try[1])
	}
	g.do("open-together", "")
	g.do("replica-make", g.spelled("a.db"))
	g.do("stop", "", "how=kill")
	g.do("serve", "", "early=yes", "workers=no")
	for _, try := range pairs(workerRoutes, []string{"", "client", "worker", "empty"}) {
		g.do("knock", try[0], "token="+try[1])
	}
	g.do("touch", "")
	for _, mistake := range deal(g.round, 4, mistakes) {
		g.do("misconfigure", mistake)
	}
	g.do("serve", "", "second="+pick(g, "stop", "kill"))
	for _, how := range deal(g.round, 4, []string{"", "wal", "scribble", "replace", "shm", "rename", "overwrite"}) {
		g.brain(g.task(g.name())...)
		g.do("displace", "", "how="+how)
		g.do("serve", "")
	}
	g.do("replica-make", g.spelled("a.db"), "replace=yes")
}

// tampering changes a copy in many places, one at a time.
func (g *generator) tampering() {
	g.do("settings", "")
	outsideChain := func(table string) bool { return !inChain(table) && promised(table, "", "", nil) }
	cells, chain := g.cells(outsideChain), g.cells(inChain)
	g.do("serve", "", "executor=no")
	g.brain("status")
	open := "row=" + encode(len(g.now.Jobs)-1)
	file := g.spelled("a.db")
	g.do("replica-make", file)
	g.do("tamper-copy", file, "table="+pick(g, definitions, indexPages))
	g.do("tamper-copy", file, "table="+definitions, "how=delete")
	for _, cell := range deal(g.round, 15, cells) {
		g.do("tamper-copy", file, "table="+cell[0], "column="+cell[1], g.row(), pick(g, "", "", "", "then=replace"))
	}
	for _, column := range deal(g.round, 3, commandline.FixedInOpenJob) {
		g.do("tamper-copy", file, "table="+commandline.Jobs, "column="+column, open)
	}
	g.do("tamper-copy", file, "table=bridge_receipts", "column=result", g.row(), "how="+pick(g, "blob", "delete"))
	g.do("stop", "")
	for _, then := range []string{"", "restore"} {
		cell := pick(g, chain...)
		g.do("tamper-copy", file, "table="+cell[0], "column="+cell[1], g.row(), "then="+then)
		g.do("tamper-copy", file, "table="+deal(g.round, 1, []string{definitions, indexPages})[0], "then="+then)
	}
	g.do("replica-verify", file)
}
