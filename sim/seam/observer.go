package seam

import (
	"fmt"
	"slices"
	"strings"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"bridgecheck/model/protocol"
	"bridgecheck/sim/native"
)

// observer keeps a State that, between transactions, equals the committed rows.
// It is told of each write by SQLite itself, so a step costs what it changed,
// and the implementation cannot change a row unseen.
type observer struct {
	protocol.State
	db        *database
	watched   []*watched
	written   []*watched // By the transaction under way.
	undone    bool       // Whether some of that transaction's writes may have been undone, of which the hook says nothing.
	updating  bool       // Whether the row being stored comes from an UPDATE.
	rereading bool
	sets      memo[protocol.Set]
	times     memo[protocol.Time]
	codes     memo[protocol.Code]
}

// watched is a table as this database has it.
type watched struct {
	*table
	query  string
	places []int // Where each of the columns stands in a stored row.
	latest row
	stale  bool // Whether it must be read afresh once the transaction has ended.
}

func observe(db *database) (*observer, error) {
	o := &observer{db: db, sets: memo[protocol.Set]{}, times: memo[protocol.Time]{}, codes: memo[protocol.Code]{}}
	for _, t := range tables {
		w, err := watch(db, t)
		if err != nil {
			return nil, err
		}
		o.watched = append(o.watched, w)
	}
	return o, o.rereadAll()
}

func watch(db *database, t *table) (*watched, error) {
	var stored []string
	err := db.each("SELECT name FROM pragma_table_xinfo('"+t.name+"')", func(r row) { stored = append(stored, r.text(0)) })
	if err != nil {
		return nil, err
	}
	columns := strings.Fields(t.columns)
	w := &watched{table: t, latest: make(row, len(columns)), query: fmt.Sprintf("SELECT %s FROM %s ORDER BY 1", strings.Join(columns, ", "), t.name)}
	for _, column := range columns {
		if !slices.Contains(stored, column) {
			return nil, fmt.Errorf("the simulator reads %s.%s, which the schema does not have", t.name, column)
		}
		w.places = append(w.places, slices.Index(stored, column))
	}
	return w, nil
}

// write is the pre-update hook.
func (o *observer) write(data sqlite.SQLitePreUpdateData) {
	i := slices.IndexFunc(o.watched, func(w *watched) bool { return w.name == data.TableName })
	if i < 0 {
		return
	}
	w := o.watched[i]
	if !slices.Contains(o.written, w) {
		o.written = append(o.written, w)
	}
	o.updating = data.Op == sqlite3.SQLITE_UPDATE
	gone := data.Op == sqlite3.SQLITE_DELETE || o.updating && data.OldRowID != data.NewRowID
	if w.rare || gone || !o.readNewRow(w) || !w.put(o, w.latest) {
		w.stale = true
	}
}

// readNewRow fills w.latest from inside the hook. The driver's way would copy every column.
func (o *observer) readNewRow(w *watched) bool {
	const pointerBytes = 8
	tls := o.db.tls
	value := tls.Alloc(pointerBytes)
	defer tls.Free(pointerBytes)
	for i, place := range w.places {
		if sqlite3.Xsqlite3_preupdate_new(tls, o.db.handle, int32(place), value) != sqlite3.SQLITE_OK {
			return false
		}
		native.Read(tls, *native.At[uintptr](value), &w.latest[i])
	}
	return true
}

// settle is called when a transaction has ended.
func (o *observer) settle() error {
	written, undone := o.written, o.undone
	o.written, o.undone = written[:0], false
	for _, w := range written {
		if w.stale || undone {
			if err := o.reread(w); err != nil {
				return err
			}
		}
	}
	return nil
}

func (o *observer) rereadAll() error {
	for _, w := range o.watched {
		if err := o.reread(w); err != nil {
			return err
		}
	}
	return nil
}

func (o *observer) reread(w *watched) error {
	w.stale, o.rereading = false, true
	defer func() { o.rereading = false }()
	w.clear(&o.State)
	return o.db.each(w.query, func(r row) { w.put(o, r) })
}
