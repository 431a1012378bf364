package sqlite

import (
	"errors"
	"fmt"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
)

// Guest runs SQL that somebody else wrote, one statement at a time and within limits.
// The connection's own statements are under none of them.
type Guest struct {
	Describe bool // Whether a Result has its SQL.

	conn     *Conn
	rules    Rules
	prepared map[string]*prepared
	denial   error // Why the rules last said no.
	reshapes bool  // Whether the statement being compiled drops or alters a table.
	steps    int   // The work since Begin.
	bytes    int   // The size of the results since Begin.
}

// Rules are what a guest may do. Steps and ResultBytes count from Begin.
type Rules struct {
	// Authorize is asked about each action of a statement as that is compiled. It returns nil, Skip, or the reason to refuse.
	Authorize   func(Action) error
	Steps       int // Instructions of SQLite's virtual machine. Unlike a time limit, this ends a statement on every machine alike.
	ResultBytes int
	ValueBytes  int // The size of any text, blob or row.
}

// Action is as https://sqlite.org/c3ref/c_alter_table.html defines it.
type Action struct {
	Code     int32
	Name     string // Of the table, the pragma or the like.
	Database string
}

// Skip is the answer of Rules.Authorize that makes an action do nothing.
var Skip = errors.New("the action is skipped") //nolint:staticcheck // Like fs.SkipDir, it is an answer and no failure.

// Statement is SQL with its arguments.
type Statement struct {
	SQL   string
	Args  []Value
	Named map[string]Value // In place of Args. A name may leave out its :, @ or $.

	MaxRows int // It stops after so many rows. Zero takes them all.
}

// Result is what a statement gave.
type Result struct {
	SQL          string // With the arguments written in, if the guest describes.
	Columns      []string
	Types        []string // As declared.
	Rows         [][]Value
	Writes       bool // Whether the statement is of a kind that can.
	Reshapes     bool // Whether it drops or alters a table, of which no observer is told.
	RowsAffected int64
	LastRowid    int64
}

// These errors are a guest's refusals. SQLite's own failures, and those of Rules.Authorize and Rules.Steps, are *base.Error.
var (
	ErrNoStatement = errors.New("there is no statement")
	ErrSeveral     = errors.New("there is more than one statement")
	ErrWrites      = errors.New("the statement writes, and may only read")
)

// LocatedError is an error in compiling a statement, at a byte of its text.
type LocatedError struct {
	error
	Offset int
}

func (e *LocatedError) Unwrap() error { return e.error }

const stepsPerCall = 1000 // Between two calls of progress.

// NewGuest returns a guest, which lasts as long as the connection.
func (c *Conn) NewGuest(rules Rules) *Guest {
	g := &Guest{conn: c, rules: rules, prepared: map[string]*prepared{}}
	c.guests = append(c.guests, g)
	return g
}

// Begin gives the guest its whole budget again, and hides from it the last rowid that anyone inserted before.
func (g *Guest) Begin() {
	g.steps, g.bytes = 0, 0
	sqlite3.Xsqlite3_set_last_insert_rowid(g.conn.tls, g.conn.db, 0)
}

// Run runs one statement to its end.
func (g *Guest) Run(s Statement, readOnly bool) (Result, error) {
	c := g.conn
	c.running = g
	sqlite3.Xsqlite3_progress_handler(c.tls, c.db, stepsPerCall, callback(progress), c.db)
	valueBytes := sqlite3.Xsqlite3_limit(c.tls, c.db, sqlite3.SQLITE_LIMIT_LENGTH, int32(g.rules.ValueBytes))
	defer func() {
		c.running = nil
		sqlite3.Xsqlite3_progress_handler(c.tls, c.db, 0, 0, 0)
		sqlite3.Xsqlite3_limit(c.tls, c.db, sqlite3.SQLITE_LIMIT_LENGTH, valueBytes)
	}()
	g.denial = nil
	result, err := g.run(s, readOnly)
	switch code := base.Code(err); {
	case code != 0 && g.denial != nil:
		err = &base.Error{Code: sqlite3.SQLITE_AUTH, Message: "not authorized: " + g.denial.Error()}
	case code == sqlite3.SQLITE_INTERRUPT:
		err = &base.Error{Code: code, Message: fmt.Sprintf("the statement does not end within %d million steps", g.rules.Steps/1e6)}
	}
	return result, err
}

func (g *Guest) run(s Statement, readOnly bool) (Result, error) {
	tls, db := g.conn.tls, g.conn.db
	p, err := g.prepare(s.SQL)
	if err != nil {
		return Result{}, err
	}
	r := Result{Writes: sqlite3.Xsqlite3_stmt_readonly(tls, p.Handle()) == 0, Reshapes: p.reshapes}
	if r.Writes && readOnly {
		return r, ErrWrites
	}
	args, err := p.arguments(s)
	if err != nil {
		return r, err
	}
	// SQLite would carry the count over from earlier runs, and whether a statement ends would depend on them.
	sqlite3.Xsqlite3_stmt_status(tls, p.Handle(), sqlite3.SQLITE_STMTSTATUS_VM_STEP, 1)
	changes := sqlite3.Xsqlite3_total_changes(tls, db)
	p.Start(args)
	defer p.Stop() //nolint:errcheck // It could only repeat the error of Next, or follow that of a result too large.
	row, err := p.Next()
	p.readColumns(tls) // Only now, since the first step may compile the statement again.
	if g.Describe {
		text := sqlite3.Xsqlite3_expanded_sql(tls, p.Handle())
		r.SQL = libc.GoString(text)
		sqlite3.Xsqlite3_free(tls, text)
	}
	for ; row != nil; row, err = p.Next() {
		r.Rows = append(r.Rows, append([]Value(nil), row...))
		if g.bytes += size(row); g.bytes > g.rules.ResultBytes {
			return r, fmt.Errorf("the result is over %d MiB", g.rules.ResultBytes>>20)
		}
		if len(r.Rows) == s.MaxRows {
			break
		}
	}
	if sqlite3.Xsqlite3_total_changes(tls, db) != changes {
		r.RowsAffected = g.conn.Changes()
	}
	r.Columns, r.Types, r.LastRowid = p.columns, p.types, sqlite3.Xsqlite3_last_insert_rowid(tls, db)
	return r, err
}

func size(row []Value) (bytes int) {
	const valueBytes = 32 // About what holding a value costs, beside its text.
	for _, value := range row {
		bytes += valueBytes
		switch value := value.(type) {
		case string:
			bytes += len(value)
		case []byte:
			bytes += len(value)
		}
	}
	return bytes
}

func progress(_ *libc.TLS, db uintptr) int32 {
	g := owner[Conn](db).running
	g.steps += stepsPerCall
	return libc.Bool32(g.steps > g.rules.Steps)
}

func authorize(_ *libc.TLS, db uintptr, code int32, name, _, database, _ uintptr) int32 {
	g := owner[Conn](db).running
	if g == nil {
		return sqlite3.SQLITE_OK
	}
	g.reshapes = g.reshapes || code == sqlite3.SQLITE_DROP_TABLE || code == sqlite3.SQLITE_ALTER_TABLE
	switch err := g.rules.Authorize(Action{code, libc.GoString(name), libc.GoString(database)}); {
	case errors.Is(err, Skip):
		return sqlite3.SQLITE_IGNORE
	case err != nil:
		g.denial = err
		return sqlite3.SQLITE_DENY
	}
	return sqlite3.SQLITE_OK
}
