// Package sqldriver gives simulated processes real connections to one SQLite database, through database/sql.
//
// It stands before the driver of modernc.org/sqlite, so values, errors and the parameters of a data source name are
// that driver's own. It adds simulated waits for locks, and the places at which a pause or a fault strikes.
package sqldriver

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"time"

	modernc "modernc.org/sqlite"

	"bridgecheck/sim/goroutines"
	"bridgecheck/sim/sqlite"
)

// Database is a WAL database in memory. A worker process has at most one.
type Database struct {
	// Observer, if set, is told of each statement as soon as it has ended, before any other goroutine runs.
	Observer func(*goroutines.Process, *Statement)

	inspector *sqlite.Conn // The harness's own connection.
	disk      *sqlite.Disk
	driver    driver.Driver
	ioError   error          // An error of the real driver, for code that looks at its type or code.
	watched   *regexp.Regexp // The names of the tables.
	image     sqlite.Image
	schema    sqlite.Value           // The image's schema version.
	idle      map[string][]*realConn // By parameters. Opening one and compiling its statements costs more than a whole run.
	processes map[*goroutines.Process]*processState
}

type processState struct {
	conns   []*conn
	failing int // How many of its next statements fail.
}

const path = "/simulated.db"

// parameters are those of a connection from Connect.
const parameters = "_pragma=busy_timeout(5000)"

// Open makes an empty database. From then on, sql.Open connects to it for every SQLite driver name and every file name.
func Open() (*Database, error) {
	sqlite.TuneProcess()
	d := &Database{disk: sqlite.NewDisk(), idle: map[string][]*realConn{}, processes: map[*goroutines.Process]*processState{}}
	d.disk.Now, d.disk.Sleep = time.Now, d.waitForLock
	// The registered driver has the functions and collations that the program under test gave it.
	registered, err := sql.Open("sqlite", "")
	if err != nil {
		return nil, err
	}
	d.driver = registered.Driver()
	if err := errors.Join(registered.Close(), d.openInspector()); err != nil {
		return nil, err
	}
	// Small pages make each commit cheaper, and change no result.
	if err := d.inspector.Exec("PRAGMA page_size = 1024; PRAGMA journal_mode = WAL; SELECT * FROM sqlite_schema"); err != nil {
		return nil, err
	}
	goroutines.ReplaceDriver("sqlite", d)
	goroutines.ReplaceDriver("sqlite3", d)
	return d, d.makeIOError()
}

func (d *Database) openInspector() (err error) {
	d.inspector, err = d.disk.Open(path)
	return err
}

// makeIOError provokes one, since only the driver can make a value of its error type.
func (d *Database) makeIOError() error {
	real, err := d.openReal("")
	if err != nil {
		return err
	}
	d.disk.Failing = true
	d.ioError = real.exec("SELECT * FROM sqlite_schema")
	d.disk.Failing = false
	if _, is := errors.AsType[*modernc.Error](d.ioError); !is {
		return fmt.Errorf("the SQLite driver reports a failing disk as %v, and not as its own error", d.ioError) //nolint:errorlint // It may be nil.
	}
	return real.close()
}

// Inspect runs a query on what has been committed.
func (d *Database) Inspect(query sqlite.Query) (sqlite.Rows, error) {
	return d.inspector.Inspect(query)
}

// Watch takes the tables that a query reads for those that matter, and returns them. Only a statement that names one of them,
// and then returns or changes a row, is progress towards a pause or a chance for a fault. Idle polling is neither, so it cannot move them.
func (d *Database) Watch(query string) (tables []string, err error) {
	if tables, err = d.inspector.TablesOf(query); err != nil {
		return nil, err
	}
	quoted := make([]string, len(tables))
	for i, table := range tables {
		quoted[i] = regexp.QuoteMeta(table)
	}
	d.watched = regexp.MustCompile(`(?i)\b(` + strings.Join(quoted, "|") + `)\b`)
	d.closeIdle() // Their statements have been told apart by the old names.
	return tables, nil
}

// Save makes the present contents those that each Reset returns to. No process may be alive.
func (d *Database) Save() (err error) {
	if err := d.inspector.Exec("PRAGMA wal_checkpoint(TRUNCATE)"); err != nil {
		return err
	}
	d.image = d.disk.Save()
	d.schema, err = d.schemaVersion()
	return err
}

func (d *Database) schemaVersion() (version sqlite.Value, err error) {
	err = d.inspector.Each("PRAGMA schema_version", nil, func(row []sqlite.Value) { version = row[0] })
	return version, err
}

// Reset starts a run.
func (d *Database) Reset() error {
	clear(d.processes)
	d.disk.Seed(1)
	version, err := d.schemaVersion()
	if err != nil || version == d.schema {
		d.disk.Restore(d.image)
		return err
	}
	// SQLite takes a schema version that it has seen before for the same schema.
	d.closeIdle()
	if err := d.inspector.Close(); err != nil {
		return err
	}
	d.disk.Restore(d.image)
	if err := d.openInspector(); err != nil {
		return err
	}
	_, err = d.schemaVersion() // Having read, it keeps the WAL from being deleted whenever a process closes its connections.
	return err
}

func (d *Database) closeIdle() {
	for _, conns := range d.idle {
		for _, real := range conns {
			_ = real.close() // It is in no transaction, and its file is memory.
		}
	}
	clear(d.idle)
}

// Connect returns a pool for the calling process, whose connections wait five seconds for a lock.
func (d *Database) Connect() *sql.DB { return sql.OpenDB(connector{d}) }

type connector struct{ *Database }

func (c connector) Driver() driver.Driver                        { return c.Database }
func (c connector) Connect(context.Context) (driver.Conn, error) { return c.Open("?" + parameters) }

// Open implements [driver.Driver]. It keeps the parameters of the name, except those that would make it another database.
func (d *Database) Open(name string) (driver.Conn, error) {
	p := goroutines.Current()
	if p == nil {
		return nil, errors.New("the database is opened by a goroutine that belongs to no simulated process")
	}
	if err := p.Gate(); err != nil {
		return nil, err
	}
	_, query, _ := strings.Cut(name, "?")
	values, err := url.ParseQuery(query)
	if err != nil {
		return nil, err
	}
	values.Del("vfs")
	values.Del("cache")
	if values.Get("mode") == "memory" {
		values.Del("mode")
	}
	real, err := d.take(values.Encode())
	if err != nil {
		return nil, err
	}
	c := &conn{database: d, process: p, state: d.stateOf(p), real: real, begin: strings.TrimSpace("BEGIN " + values.Get("_txlock"))}
	c.changes = real.handle.Changes()
	c.state.conns = append(c.state.conns, c)
	return c, nil
}

func (d *Database) stateOf(p *goroutines.Process) *processState {
	state := d.processes[p]
	if state == nil {
		state = &processState{}
		d.processes[p] = state
		p.AtCrash(func() {
			for _, c := range state.conns {
				c.release()
			}
		})
	}
	return state
}

// FailNext makes so many of the process's next statements fail, whatever they are.
func (d *Database) FailNext(p *goroutines.Process, statements int) { d.stateOf(p).failing = statements }

// waitForLock is called from inside SQLite. If the process crashes meanwhile, its statement must not get the lock.
func (d *Database) waitForLock(delay time.Duration) {
	if p := goroutines.Current(); p != nil && !d.disk.Failing {
		p.Wait(func() { time.Sleep(delay) })
		d.disk.Failing = p.Crashed() || p.Gate() != nil
	}
}
