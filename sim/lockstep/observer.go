package lockstep

import (
	"fmt"
	"slices"
	"strings"

	base "bridgecheck/impl/sqlite"
	"bridgecheck/model/protocol"
	"bridgecheck/sim/sqlite"
)

// observer keeps a State that, between transactions, equals the committed rows.
// It is told of each write by SQLite itself, so a step costs what it changed,
// and the implementation cannot change a row unseen.
type observer struct {
	protocol.State
	conn      *base.Conn
	watched   []*watched
	written   []*watched // By the transaction under way.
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

// ReadState reads any bridge's database, which nobody may write meanwhile.
func ReadState(conn *base.Conn) (*protocol.State, error) {
	o := newObserver(conn)
	return &o.State, o.rereadAll()
}

var queries = func() (texts []string) {
	for _, t := range tables {
		texts = append(texts, fmt.Sprintf("SELECT %s FROM %s ORDER BY 1", strings.Join(strings.Fields(t.columns), ", "), t.name))
	}
	return texts
}()

func newObserver(conn *base.Conn) *observer {
	o := &observer{conn: conn, sets: memo[protocol.Set]{}, times: memo[protocol.Time]{}, codes: memo[protocol.Code]{}}
	for i, t := range tables {
		o.watched = append(o.watched, &watched{table: t, query: queries[i]})
	}
	return o
}

// follow has the connection report its writes from now on.
func (o *observer) follow(conn *sqlite.Conn) error {
	for _, w := range o.watched {
		var stored []string
		err := conn.Each("SELECT name FROM pragma_table_xinfo(?)", row{w.name}, func(r []sqlite.Value) { stored = append(stored, row(r).text(0)) })
		if err != nil {
			return err
		}
		for column := range strings.FieldsSeq(w.columns) {
			if !slices.Contains(stored, column) {
				return fmt.Errorf("the simulator reads %s.%s, which the schema does not have", w.name, column)
			}
			w.places = append(w.places, slices.Index(stored, column))
		}
		w.latest = make(row, len(w.places))
	}
	conn.Observe(o.write)
	return nil
}

func (o *observer) write(write *sqlite.Write) {
	i := slices.IndexFunc(o.watched, func(w *watched) bool { return w.name == write.Table })
	if i < 0 {
		return
	}
	w := o.watched[i]
	if !slices.Contains(o.written, w) {
		o.written = append(o.written, w)
	}
	o.updating = write.Kind == sqlite.Update
	gone := write.Kind == sqlite.Delete || o.updating && write.OldRowid != write.NewRowid
	if w.rare || gone || !write.ReadNew(w.places, w.latest) || !w.put(o, w.latest) {
		w.stale = true
	}
}

// settle is called when a transaction has ended. SQLite does not report the writes that it undoes.
func (o *observer) settle(undone bool) error {
	written := o.written
	o.written = written[:0]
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
	return o.conn.Each(w.query, nil, func(r []sqlite.Value) { w.put(o, r) })
}
