package program

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"bridgecheck/impl/sqlite"
	"bridgecheck/model"
	"bridgecheck/model/protocol"
	"bridgecheck/properties/commandline"
	"bridgecheck/sim/lockstep"
)

// snapshot is all the rows of a database. Both parts are nil if there is none.
type snapshot struct {
	tables commandline.Tables
	*protocol.State
}

// database is the harness's own connection to a file.
type database struct {
	conn    *sqlite.Conn
	columns map[string][]string // By table.
	version sqlite.Value        // The data version at which rows was read.
	rows    snapshot
}

func connect(path, parameters string) (d database, err error) {
	if d.conn, err = sqlite.Open(sqlite.URI(path, parameters)); err == nil {
		// A checkpoint by another process could hide an overwrite from the server.
		err = d.conn.Exec(fmt.Sprint("PRAGMA wal_autocheckpoint = 0; PRAGMA busy_timeout = ", 2*patience.Milliseconds()))
	}
	return d, err
}

func (d *database) close() {
	if d.conn != nil {
		_ = d.conn.Close() // Every write has been committed.
	}
	*d = database{}
}

// snapshot returns no rows for a file that cannot be read. Whoever expects some then fails.
func (d *database) snapshot() snapshot {
	s, err := snapshot{tables: commandline.Tables{}}, d.conn.Exec("BEGIN")
	if d.columns == nil {
		d.columns = map[string][]string{}
		err = errors.Join(err, d.conn.Each("SELECT t.name, c.name FROM sqlite_schema t, pragma_table_info(t.name) c WHERE t.type = 'table' ORDER BY c.cid", nil,
			func(row []sqlite.Value) {
				d.columns[row[0].(string)] = append(d.columns[row[0].(string)], row[1].(string))
			}))
	}
	for table, columns := range d.columns {
		s.tables[table] = nil
		err = errors.Join(err, d.conn.Each("SELECT * FROM "+table+" ORDER BY rowid", nil, func(values []sqlite.Value) {
			row := make(commandline.Row, len(columns))
			for i, column := range columns {
				if row[column] = values[i]; isBlob(values[i]) {
					row[column] = fmt.Sprintf("blob %x", values[i])
				}
			}
			s.tables[table] = append(s.tables[table], row)
		}))
	}
	state, stateErr := lockstep.ReadState(d.conn)
	if s.State = state; errors.Join(err, stateErr, d.conn.Exec("COMMIT")) != nil {
		return snapshot{}
	}
	return s
}

// current reads the rows again only if another connection has committed.
func (d *database) current() snapshot {
	var version sqlite.Value
	if err := d.conn.Each("PRAGMA data_version", nil, func(row []sqlite.Value) { version = row[0] }); err != nil || version != d.version {
		d.version, d.rows = version, d.snapshot()
	}
	return d.rows
}

func isBlob(value sqlite.Value) bool {
	_, is := value.([]byte)
	return is
}

// readFile reads a database that no process has open, and leaves no file beside it.
func (r *run) readFile(name string) snapshot {
	parameters := "immutable=1"
	if r.exists(name + "-wal") {
		parameters = "mode=ro"
	}
	if !r.exists(name) {
		return snapshot{}
	}
	d, err := connect(r.path(name), parameters)
	defer d.close()
	if err != nil {
		return snapshot{}
	}
	return d.snapshot()
}

// edit runs SQL on a file, as another program would.
func (r *run) edit(name, sql string) {
	if !r.exists(name) {
		check(os.WriteFile(r.path(name), nil, 0o600))
	}
	d := must(connect(r.path(name), "mode=rw"))
	defer d.close()
	check(d.conn.Exec(sql))
}

// settle reads the rows, once an executor that is running has done all that it can.
func (r *run) settle() {
	if r.server == nil {
		r.now = r.readFile(databaseFile)
		return
	}
	if r.database.conn == nil { // It stays open while the server runs, because parsing the schema costs more than a request.
		r.database = must(connect(r.path(databaseFile), "mode=rw"))
	}
	r.await(func() bool {
		r.now = r.database.current()
		return r.now.State == nil || r.server.hasEnded() || !r.runsJobs() || !slices.ContainsFunc(r.now.Jobs, func(job protocol.Job) bool {
			return !model.Terminal(job.State) && job.Owner != manualWorker
		})
	})
	if r.now.State == nil {
		r.judge(commandline.Survival{In: "the database, which cannot be read", Stored: commandline.Tables{"bridge_identity": {{"id": "any"}}}})
		check(errBroken)
	}
}

// runsJobs reports whether the writer has an executor.
func (r *run) runsJobs() bool {
	return r.server != nil && (r.now.Writer == protocol.ValNative && r.server.executor || r.now.Writer == protocol.HostBridge && r.worker != nil)
}

func clock() protocol.Time { return protocol.Time(time.Now().Unix()) }

// onModel applies an operation to a copy of a state.
func onModel(from *protocol.State, op protocol.Op) (*protocol.State, protocol.Reply) {
	state := new(protocol.State)
	state.CopyFrom(from)
	return state, new(model.Model).Step(state, clock(), op)
}

// predict returns the receipt that a job would get if it ran next. If dispatch would fail it, the receipt has only that code.
func predict(from *protocol.State, op, payload string) (receipt protocol.Receipt, dispatched bool) {
	empty := *from
	empty.Jobs = nil
	state, _ := onModel(&empty, &protocol.Enqueue{ID: "predicted", Op: op, Payload: payload})
	state, polled := onModel(state, &protocol.Poll{Worker: "model", Writer: state.Writer})
	if polled.Outcome != protocol.Granted {
		return protocol.Receipt{Code: state.Jobs[0].Code}, false
	}
	if _, executed := onModel(state, &protocol.Execute{Fence: polled.Lease.Fence}); executed.Receipt != nil {
		receipt = *executed.Receipt
	}
	return receipt, true
}
