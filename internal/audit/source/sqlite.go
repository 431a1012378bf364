package source

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"modernc.org/sqlite"
)

// database is one connection inside one transaction, so all that is read is of one moment.
type database struct {
	pool       *sql.DB
	conn       *sql.Conn
	tables     []string
	renumbered bool         // It came from a dump that does not name its rowids.
	unchanged  func() error // Set when it is read without locks.
}

func connect(ctx context.Context, name string) (*database, error) {
	pool, err := sql.Open("sqlite", name)
	if err != nil {
		return nil, err
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	return &database{pool: pool, conn: conn}, nil
}

func openFile(ctx context.Context, path string) (*database, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return nil, err
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	if db := openAtRest(ctx, path); db != nil {
		return db, nil
	}
	return snapshot(ctx, path, "")
}

// openAtRest returns nil unless path is a WAL database that no program has open. Even a read-only connection
// would leave a -wal and a -shm file beside it, which could lock its owner out. So it is read as it lies, and checked afterwards.
func openAtRest(ctx context.Context, path string) *database {
	before, err := os.Stat(path)
	if _, walErr := os.Stat(path + "-wal"); err != nil || !errors.Is(walErr, os.ErrNotExist) {
		return nil
	}
	db, err := snapshot(ctx, path, "&immutable=1")
	if err != nil {
		return nil
	}
	var wal bool // The 19th byte of the header says so.
	if db.conn.QueryRowContext(ctx, `SELECT substr(data, 19, 1) = x'02' FROM sqlite_dbpage WHERE pgno = 1`).Scan(&wal) != nil || !wal {
		db.Close()
		return nil
	}
	db.unchanged = func() error {
		after, err := os.Stat(path)
		if err == nil && !after.ModTime().Equal(before.ModTime()) {
			err = errors.New("a program opened and changed it during the audit; run the audit again")
		}
		return err
	}
	return db
}

func snapshot(ctx context.Context, path, options string) (*database, error) {
	name := url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/"),
		RawQuery: "mode=ro&_error_rc=1&_defensive=1&_busy_timeout=10000&_pragma=trusted_schema(0)" + options}
	db, err := connect(ctx, name.String())
	if err != nil {
		return nil, err
	}
	if _, err = db.conn.ExecContext(ctx, "BEGIN"); err == nil {
		err = db.listTables()
	}
	if err != nil {
		db.Close()
		return nil, err
	}
	return db, nil
}

func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

// listTables leaves out views and virtual tables: reading one runs code that the file chose.
func (d *database) listTables() error {
	return d.query(`SELECT name FROM sqlite_schema WHERE type = 'table' AND rootpage > 0`, func(row []Cell) error {
		d.tables = append(d.tables, row[0].Text)
		return nil
	})
}

func (d *database) Close() error {
	err := errors.Join(d.conn.Close(), d.pool.Close())
	if d.unchanged != nil {
		err = errors.Join(err, d.unchanged())
	}
	return err
}

// query goes past database/sql, whose Scan would double the cost of a row.
func (d *database) query(statement string, each func([]Cell) error) error {
	return d.conn.Raw(func(conn any) error {
		rows, err := conn.(driver.QueryerContext).QueryContext(context.Background(), statement, nil)
		if err != nil {
			return err
		}
		defer rows.Close()
		values, cells := make([]driver.Value, len(rows.Columns())), make([]Cell, len(rows.Columns()))
		for {
			if err := rows.Next(values); errors.Is(err, io.EOF) {
				return nil
			} else if err != nil {
				return err
			}
			for i, value := range values {
				cells[i] = cellOf(value)
			}
			if err := each(cells); err != nil {
				return err
			}
		}
	})
}

func cellOf(value driver.Value) Cell {
	switch value := value.(type) {
	case string:
		return Cell{Text, value}
	case int64:
		return Cell{Number, strconv.FormatInt(value, 10)}
	case float64:
		return Cell{Number, strconv.FormatFloat(value, 'g', -1, 64)}
	case []byte:
		return Cell{Blob, string(value)}
	}
	return Cell{}
}

// Quoted returns a name as SQL.
func Quoted(name string) string { return `"` + strings.ReplaceAll(name, `"`, `""`) + `"` }

// asStored reads a column as an expression. The driver would reformat one that is declared DATETIME.
func asStored(column string) string { return "+" + Quoted(column) }

// columnsOf also reports whether one of the columns is the rowid under another name.
func (d *database) columnsOf(table string) (names []string, namedRowid bool, err error) {
	keys := 0
	err = d.query("PRAGMA table_xinfo("+Quoted(table)+")", func(row []Cell) error {
		name, declared, inKey := row[1].Text, row[2].Text, row[5].Text != "0"
		names = append(names, name)
		if inKey {
			keys++
			namedRowid = keys == 1 && strings.EqualFold(declared, "INTEGER")
		}
		return nil
	})
	return names, namedRowid, err
}

// named reports whether one of names is name to SQLite, which ignores case.
func named(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

func (d *database) Table(name string, columns []string, each func([]Cell)) error {
	if !named(d.tables, name) {
		return ErrAbsent
	}
	present, _, err := d.columnsOf(name)
	if err != nil {
		return err
	}
	var selected []string
	for _, column := range columns {
		if !named(present, column) {
			return fmt.Errorf("%w %s", ErrColumn, column)
		}
		selected = append(selected, asStored(column))
	}
	return d.query("SELECT "+strings.Join(selected, ", ")+" FROM "+Quoted(name), func(row []Cell) error {
		each(row)
		return nil
	})
}

func (d *database) Schema() (schema map[string][]string, err error) {
	schema = map[string][]string{}
	for _, table := range d.tables {
		if schema[table], _, err = d.columnsOf(table); err != nil {
			return nil, err
		}
	}
	return schema, nil
}

// queue returns brain_bridge_jobs, or else the one table with the public columns.
func (d *database) queue() (string, error) {
	if named(d.tables, QueueTable) {
		return QueueTable, nil
	}
	var fitting []string
	for _, table := range d.tables {
		names, _, err := d.columnsOf(table)
		if err != nil {
			return "", err
		}
		if _, _, err := layoutOf(names); err == nil {
			fitting = append(fitting, table)
		}
	}
	switch len(fitting) {
	case 0:
		return "", fmt.Errorf("it holds no queue: no table is called %s or has its eleven public columns", QueueTable)
	case 1:
		return fitting[0], nil
	}
	return "", fmt.Errorf("the tables %q could each be the queue; export the one that you mean", fitting)
}

func (d *database) Jobs(each func(*Record) error) (notes []string, err error) {
	table, err := d.queue()
	if err != nil {
		return nil, err
	}
	if table != QueueTable {
		notes = append(notes, fmt.Sprintf("The table %q is taken for the queue.", table))
	}
	names, namedRowid, err := d.columnsOf(table)
	if err != nil {
		return nil, err
	}
	places, _, err := layoutOf(names)
	if err != nil {
		return nil, fmt.Errorf("table %s: %w", table, err)
	}
	selected := make([]string, Rowid+1)
	selected[Rowid] = "NULL"
	// A WITHOUT ROWID table fails this query.
	if (namedRowid || !d.renumbered) && d.query("SELECT _rowid_ FROM "+Quoted(table)+" LIMIT 0", nil) == nil {
		selected[Rowid] = "_rowid_"
	}
	for i, place := range places {
		if place >= 0 && place != Rowid {
			selected[place] = asStored(names[i])
		}
	}
	return notes, d.query("SELECT "+strings.Join(selected, ", ")+" FROM "+Quoted(table)+" NOT INDEXED", func(row []Cell) error {
		return each((*Record)(row))
	})
}
