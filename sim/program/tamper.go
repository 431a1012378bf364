package program

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"bridgecheck/impl/sqlite"
	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
)

// inChain reports whether the events account for a table, so that verify-chain finds any change in it (B1).
func inChain(table string) bool {
	return strings.HasPrefix(table, "brain_") && table != commandline.Jobs && table != "brain_control_plane_authority_v1"
}

// promised reports whether replica verify must find a change. The rest of the store may have changed since the copy.
func promised(table, column, how string, row commandline.Row) bool {
	switch {
	case inChain(table):
		return true
	case table == commandline.Jobs:
		return how != "delete" && (!row.Open() || slices.Contains(commandline.FixedInOpenJob, column))
	case table == "bridge_receipts":
		return true
	}
	return how == "" && slices.Contains([]string{"bridge_identity", "bridge_qualified", "bridge_counters", "brain_control_plane_authority_v1"}, table)
}

// change returns the SQL that makes a step's change to one row.
func change(a *action, table string, rows []commandline.Row) string {
	column, how := a.option("column"), a.option("how")
	require(len(rows) > 0 && a.number("row", 0) >= 0)
	at := int(a.number("row", 0)) % len(rows)
	value, exists := rows[at][column]
	require((exists || how == "delete" || how == "add") && promised(table, column, how, rows[at]))
	where := fmt.Sprintf(" WHERE rowid = (SELECT rowid FROM %s ORDER BY rowid LIMIT 1 OFFSET %d)", table, at)
	_, isText := value.(string)
	changed := "coalesce(" + column + ", 0) + (1 << 40)" // Past any counter, and any other row's key.
	switch {
	case how == "delete":
		return "DELETE FROM " + table + where
	case how == "add": // A copy of the row, under new keys.
		columns := slices.Sorted(maps.Keys(rows[at]))
		values := strings.NewReplacer(" id,", " id || 'x',", " seq,", " seq + 1e6,", " generation,", " generation + 1e6,").Replace(" " + strings.Join(columns, ", ") + ",")
		return fmt.Sprintf("INSERT INTO %[1]s (%[2]s) SELECT%[3]s FROM %[1]s%[4]s", table, strings.Join(columns, ", "), strings.TrimSuffix(values, ","), where)
	case how == "blob":
		require(isText)
		changed = "CAST(" + column + " AS BLOB)"
	case isText:
		changed = column + " || 'x'"
	case column == "priority":
		changed = "iif(priority = 0, 1, 0)"
	}
	return fmt.Sprintf("UPDATE %s SET %s = %s%s", table, column, changed, where)
}

// expectFound changes a table of the served database, has a command verify it, and then puts the rows back.
func (r *run) expectFound(table, sql, command string, code protocol.Code, args ...sqlite.Value) {
	conn := r.database.conn
	check(conn.Exec(fmt.Sprintf("BEGIN IMMEDIATE; CREATE TEMP TABLE saved AS SELECT * FROM %s ORDER BY rowid; %s; COMMIT", table, sql), args...))
	id := fmt.Sprint(command, "-", len(r.Steps))
	r.expectStatus(r.send("POST /jobs?wait=60", r.server.token, encode(protocol.Enqueue{ID: id, Op: protocol.OpBrain, Payload: payloadOf(command)})), http.StatusCreated)
	check(conn.Exec(fmt.Sprintf("BEGIN IMMEDIATE; DELETE FROM %[1]s; INSERT INTO %[1]s SELECT * FROM saved; DROP TABLE saved; COMMIT", table)))
	r.settle()
	for _, job := range r.newJobs() {
		r.judge(commandline.Tampering{Verdict: string(job.Code), Want: string(code)})
	}
}

func (r *run) tamper(a *action) {
	require(r.runsJobs() && inChain(a.operand))
	sql := change(a, a.operand, r.now.tables[a.operand])
	r.expectFound(a.operand, sql, "verify-chain", protocol.CodeChainBroken)
}

// miscount changes a count of the served database that only verify-chain reads.
func (r *run) miscount(by int64) {
	check(r.database.conn.Exec("UPDATE brain_head SET facts = facts + ?", by))
	r.database.version = nil // The connection's own commits do not change it.
	r.settle()
	r.before = r.now
}

// tamperGraph breaks a premise of a valid fact. By default it deletes that.
func (r *run) tamperGraph(a *action) {
	require(r.runsJobs())
	for _, fact := range slices.Backward(r.now.Facts) {
		var premises []string
		if decode(fact.DependsOn.String(), &premises); fact.Valid && len(premises) > 0 {
			sql := map[string]string{
				"":           "DELETE FROM brain_facts WHERE id = ?1",
				"invalid":    "UPDATE brain_facts SET valid = 0 WHERE id = ?1",
				"cycle":      "UPDATE brain_facts SET depends_on = json_array(?2) WHERE id = ?1",
				"self":       "UPDATE brain_facts SET depends_on = json_array(?2) WHERE id = ?2",
				"unreadable": "UPDATE brain_facts SET depends_on = '[' WHERE id = ?2",
			}[a.option("how")]
			r.expectFound("brain_facts", sql, "verify-claim-graph", protocol.CodeClaimGraphBroken, premises[len(premises)-1], fact.ID)
			return
		}
	}
	require(false)
}

// What tamper-copy takes for a table, besides the real ones.
const (
	definitions = "sqlite_schema"
	indexPages  = "index"
)

// tamperCopy changes a sound copy, runs a replica command on it, and then puts the file back.
func (r *run) tamperCopy(a *action) {
	name, table, then := r.copyName(a), a.option("table"), a.option("then")
	copied, earlier := r.earlierCopy(name)
	// A restore checks the copy only by itself, and replacing checks only what the store would lack.
	selfEvident := inChain(table) || table == indexPages
	require(r.migrated() && earlier && (then != "restore" || selfEvident && r.server == nil) && (then != "replace" || !selfEvident))
	original := r.content(name)
	defer r.write(name, original)
	r.damage(a, name, copied)

	call := r.replica(a, "verify")
	switch then {
	case "restore":
		call = r.replica(a, "restore")
	case "replace":
		call = r.replica(a, "make", "--replace")
	}
	outcome := r.bridge(a, call)
	r.judge(commandline.Tampering{Verdict: outcome.Exit.String(), Want: commandline.Refused.String()})
	if then == "" {
		r.expectOperation(outcome, &protocol.VerifyReplica{Replica: protocol.Replica{Name: r.path(name)}, Damage: protocol.DamagedRow})
	} else {
		r.expectRefusal(outcome, commandline.Refused)
	}
}

func (r *run) damage(a *action, name string, copied snapshot) {
	d, table := must(connect(r.path(name), "mode=rw")), a.option("table")
	defer d.close()
	switch table {
	case definitions:
		check(d.conn.Exec("DROP TRIGGER bridge_jobs_delete"))
		if a.option("how") != "delete" {
			check(d.conn.Exec("CREATE TRIGGER bridge_jobs_delete BEFORE DELETE ON brain_bridge_jobs BEGIN SELECT 1; END"))
		}
	case indexPages: // The index loses its entries, and no query of a verification reads it.
		require(len(copied.Workers) > 0)
		content := []byte(r.content(name))
		check(d.conn.Each("SELECT (rootpage - 1) * page_size FROM sqlite_schema, pragma_page_size WHERE name = 'bridge_workers_by_poll'", nil, func(row []sqlite.Value) {
			const cellCount = 3 // Its offset in a page.
			clear(content[row[0].(int64)+cellCount:][:2])
		}))
		r.write(name, string(content))
	default:
		sql := change(a, table, copied.tables[table])
		var drop, create string
		check(d.conn.Each("SELECT name, sql FROM sqlite_schema WHERE type = 'trigger' AND tbl_name = ?", []sqlite.Value{table}, func(row []sqlite.Value) {
			drop, create = fmt.Sprint(drop, "DROP TRIGGER ", row[0], ";"), fmt.Sprint(create, ";", row[1])
		}))
		check(d.conn.Exec(drop + sql + create))
	}
}
