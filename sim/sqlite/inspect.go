package sqlite

import (
	"errors"
	"slices"
	"time"

	sqlite3 "modernc.org/sqlite/lib"
)

// Rows is the answer to a query. It is the caller's to keep, but Columns must not be changed.
type Rows struct {
	Columns []string
	Values  [][]Value
}

// inspection is far above what any query needs on the few hundred rows of a run.
var inspection = Rules{Authorize: onlyRead, Steps: 10_000_000, ResultBytes: 32 << 20, ValueBytes: 16 << 20}

// onlyRead is needed beside sqlite3_stmt_readonly, by which COMMIT, ATTACH and most pragmas only read.
func onlyRead(action Action) error {
	switch action.Code {
	case sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE:
		return nil
	}
	return errors.New("the statement must be a query that only reads")
}

// Query is SQL of a user's.
type Query struct {
	SQL        string
	Now        time.Time // What 'now' means in it.
	MaxRows    int       // It stops after so many rows. Zero takes them all.
	ExtraSteps int       // Raises the bound on its work, for a database of real size.
}

// Inspect runs a user's query. The query cannot write, ends within a fixed
// number of steps, and leaves no trace that later statements could see. It is compiled only the first time.
func (c *Conn) Inspect(q Query) (Rows, error) {
	if c.inspector == nil {
		c.inspector = c.NewGuest(inspection)
	}
	m := c.machine
	clock, random, rowid := m.Now, m.random, sqlite3.Xsqlite3_last_insert_rowid(c.tls, c.db)
	defer func() {
		m.Now, m.random = clock, random
		sqlite3.Xsqlite3_set_last_insert_rowid(c.tls, c.db, rowid)
	}()
	m.Now = func() time.Time { return q.Now }
	c.inspector.rules.Steps = inspection.Steps + q.ExtraSteps
	c.inspector.Begin()
	if c.inspector.prepared[q.SQL] == nil {
		// By default SQLite takes a misspelt "column" for a string, and the query would find nothing, for ever.
		c.setOption(sqlite3.SQLITE_DBCONFIG_DQS_DML, false)
		defer c.setOption(sqlite3.SQLITE_DBCONFIG_DQS_DML, true)
	}
	result, err := c.inspector.Run(Statement{SQL: q.SQL, MaxRows: q.MaxRows}, true)
	if err != nil {
		return Rows{}, err
	}
	return Rows{result.Columns, result.Rows}, nil
}

// TablesOf runs a query of a user's, and returns the tables that it reads, also through views.
func (c *Conn) TablesOf(sql string) (tables []string, err error) {
	rules := inspection
	rules.Authorize = func(action Action) error {
		if action.Code == sqlite3.SQLITE_READ && !slices.Contains(tables, action.Name) {
			tables = append(tables, action.Name)
		}
		return onlyRead(action)
	}
	_, err = c.NewGuest(rules).Run(Statement{SQL: sql}, true)
	return tables, err
}
