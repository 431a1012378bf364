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

// Mirror is a State that follows the writes of several connections to one database. They must write one at a time.
// Unlike a Bridge's, it shows a transaction that is under way as far as that has got.
type Mirror struct{ observer *observer }

// NewMirror returns a mirror that is empty until its first Reread.
func NewMirror() Mirror { return Mirror{newObserver(nil)} }

// State is the same pointer on every call.
func (m Mirror) State() *protocol.State { return &m.observer.State }

// Follow has a connection report its writes from now on.
func (m Mirror) Follow(conn *sqlite.Conn) error { return m.observer.follow(conn) }

// Settle brings State up to date, between two statements of the connection that wrote last. It must be told if any write may have been undone.
func (m Mirror) Settle(conn *sqlite.Conn, undone bool) error {
	m.observer.conn = conn.Conn
	written := m.observer.written
	err := m.observer.settle(undone)
	if conn.InTransaction() { // These writes may yet be undone.
		m.observer.written = written
	}
	return err
}

// Reread reads every table afresh.
func (m Mirror) Reread(conn *sqlite.Conn) error {
	m.observer.conn, m.observer.written = conn.Conn, nil
	return m.observer.rereadAll()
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
		w.places = nil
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
