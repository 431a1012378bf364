package sqlite

import (
	"fmt"

	"modernc.org/libc"
	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
)

const maxPrepared = 512

// prepared is a guest's statement, with what need not be read again for each run.
type prepared struct {
	*base.Stmt
	parameters []string
	reshapes   bool

	columns, types []string
	compilations   int32 // When those were read. SQLite compiles it again after a change of schema.
}

// prepare keeps statements apart from the connection's own, which have passed no authorizer.
func (g *Guest) prepare(sql string) (*prepared, error) {
	if p := g.prepared[sql]; p != nil {
		return p, nil
	}
	if len(g.prepared) >= maxPrepared {
		g.forget()
	}
	g.reshapes = false
	stmt, err := g.conn.Compile(sql)
	if err != nil {
		if offset := sqlite3.Xsqlite3_error_offset(g.conn.tls, g.conn.db); offset >= 0 {
			err = &LocatedError{err, int(offset)}
		}
		return nil, err
	} else if stmt.Handle() == 0 {
		return nil, ErrNoStatement
	}
	if stmt.Rest() != "" {
		second, err := g.conn.Compile(stmt.Rest())
		several := err != nil || second.Handle() != 0
		second.Close()
		if several {
			stmt.Close()
			return nil, ErrSeveral
		}
	}
	p := &prepared{Stmt: stmt, reshapes: g.reshapes, compilations: -1}
	for i := range sqlite3.Xsqlite3_bind_parameter_count(g.conn.tls, p.Handle()) {
		p.parameters = append(p.parameters, libc.GoString(sqlite3.Xsqlite3_bind_parameter_name(g.conn.tls, p.Handle(), i+1)))
	}
	g.prepared[sql] = p
	return p, nil
}

func (g *Guest) forget() {
	for _, p := range g.prepared {
		p.Close()
	}
	clear(g.prepared)
}

func (c *Conn) forgetGuestStatements() {
	for _, g := range c.guests {
		g.forget()
	}
}

func (p *prepared) arguments(s Statement) ([]Value, error) {
	if s.Named == nil {
		if len(s.Args) != len(p.parameters) {
			return nil, fmt.Errorf("the statement takes %d arguments, and has %d", len(p.parameters), len(s.Args))
		}
		return s.Args, nil
	}
	args := make([]Value, len(p.parameters))
	for i, name := range p.parameters {
		value, given := s.Named[name]
		if !given && name != "" {
			value, given = s.Named[name[1:]]
		}
		if !given {
			return nil, fmt.Errorf("there is no argument for parameter %d, %q", i+1, name)
		}
		args[i] = value
	}
	return args, nil
}

func (p *prepared) readColumns(tls *libc.TLS) {
	compilations := sqlite3.Xsqlite3_stmt_status(tls, p.Handle(), sqlite3.SQLITE_STMTSTATUS_REPREPARE, 0)
	if compilations == p.compilations {
		return
	}
	p.compilations, p.columns, p.types = compilations, nil, nil
	for i := range sqlite3.Xsqlite3_column_count(tls, p.Handle()) {
		p.columns = append(p.columns, libc.GoString(sqlite3.Xsqlite3_column_name(tls, p.Handle(), i)))
		p.types = append(p.types, libc.GoString(sqlite3.Xsqlite3_column_decltype(tls, p.Handle(), i)))
	}
}
