package source

import (
	"context"
	"errors"
	"regexp"
	"strings"
)

// A quarter of the time that a dump takes goes to the unique index on the jobs' IDs. Until a statement
// says what to do on a conflict, that index can only stop the load, where the audit would rather report
// the repeated ID. So it is left out until then.

var (
	createsQueue = regexp.MustCompile(`(?i)^CREATE\s+TABLE\s+(IF\s+NOT\s+EXISTS\s+)?\W?` + QueueTable + `\W`)
	onConflict   = regexp.MustCompile(`(?i)\bOR\s+(REPLACE|IGNORE)\b|^REPLACE\b|\bON\s+CONFLICT\b`)
	unusualTable = regexp.MustCompile(`(?i)\b(CONFLICT|COLLATE|WITHOUT|AS|STRICT)\b`)
)

// postponeKey makes the queue's table again without its key, if the statement has just created it.
func (l *loader) postponeKey(ctx context.Context, create string) error {
	if !createsQueue.MatchString(create) || unusualTable.MatchString(create) {
		return nil
	}
	if err := l.guard(nil); err != nil {
		return err
	}
	columns, err := l.keylessColumns(ctx)
	// What follows holds text from the dump, so it runs under the authorizer.
	if err = errors.Join(err, l.guard(l.authorize)); err != nil || columns == nil {
		return err
	}
	// The trial shows whether SQLite takes the definition, before the real table is gone.
	definition := " (" + strings.Join(columns, ", ") + ")"
	if _, err := l.conn.ExecContext(ctx, "EXPLAIN CREATE TABLE trial"+definition); err != nil {
		return nil
	}
	_, err = l.conn.ExecContext(ctx, "DROP TABLE "+QueueTable+"; CREATE TABLE "+QueueTable+definition)
	l.keyless = err == nil
	return err
}

// keylessColumns defines the queue's columns without their key. It returns none unless the table is empty and that key is just the ID.
func (l *loader) keylessColumns(ctx context.Context) (columns []string, err error) {
	var fits bool
	err = l.conn.QueryRowContext(ctx, `SELECT group_concat(k.name) IS 'id' AND NOT EXISTS (SELECT 1 FROM `+QueueTable+`)
		FROM pragma_index_list('`+QueueTable+`') AS i, pragma_index_info(i.name) AS k`).Scan(&fits)
	if err != nil || !fits {
		return nil, err
	}
	err = l.query(`SELECT name, type, dflt_value, pk FROM pragma_table_info('`+QueueTable+`')`, func(row []Cell) error {
		name, declared, byDefault, inKey := row[0].Text, row[1].Text, row[2], row[3].Text != "0"
		column := Quoted(name) + " " + Quoted(declared)
		if inKey && name != Columns[ID] {
			column = Quoted(name) + " INTEGER PRIMARY KEY" // Any other primary key would have an index.
		}
		if byDefault.Kind != Null {
			column += " DEFAULT (" + byDefault.Text + ")"
		}
		columns = append(columns, column)
		return nil
	})
	return columns, err
}

// restoreKey adds the key if the statement may depend on it.
func (l *loader) restoreKey(ctx context.Context, statement string) error {
	if !l.keyless || dispensable.MatchString(statement) || !onConflict.MatchString(statement) {
		return nil
	}
	l.keyless = false
	if err := l.guard(nil); err != nil {
		return err
	}
	_, err := l.conn.ExecContext(ctx, "CREATE UNIQUE INDEX postponed_key ON "+QueueTable+" (id)")
	return errors.Join(err, l.guard(l.authorize))
}
