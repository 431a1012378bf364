package source

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"time"

	"modernc.org/libc"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"
)

// What a dump may cost. A real one needs a small part of each.
const (
	heapBytes     = 256 << 20
	diskBytes     = 16 << 30
	pageBytes     = 8 << 10
	timeAllowance = 20 * time.Second
	timePerByte   = time.Microsecond
	batchBytes    = 32 << 10
)

// LimitMemory caps what SQLite may allocate, for the whole process. It must come
// before any other use of SQLite, which by default does not count its memory.
var LimitMemory = sync.OnceValue(func() error {
	tls := libc.NewTLS()
	defer tls.Close()
	on := libc.NewVaList(int32(1))
	defer libc.Xfree(tls, on)
	if sqlite3.Xsqlite3_config(tls, sqlite3.SQLITE_CONFIG_MEMSTATUS, on) != sqlite3.SQLITE_OK {
		return errors.New("SQLite is already in use, so its memory cannot be limited")
	}
	sqlite3.Xsqlite3_hard_heap_limit64(tls, heapBytes)
	return nil
})

// loader runs a dump in a private database, which SQLite deletes as soon as it has opened it.
type loader struct {
	*database
	inTransaction bool   // As the dump sees it.
	keyless       bool   // The queue's key is postponed.
	denied        string // What the authorizer last refused.

	// Consecutive inserts into one table run as one statement, which is several times faster.
	batch   []byte
	prefix  int // The length of its "INSERT INTO t VALUES".
	members []member
}

// member is the values of one statement in a batch.
type member struct{ line, start, end int }

func loadDump(ctx context.Context, in *text) (Source, error) {
	db, err := connect(ctx, "file:?_error_rc=1")
	if err != nil {
		return nil, err
	}
	db.renumbered = true
	l := &loader{database: db}
	if err := l.load(ctx, in); err != nil {
		return nil, errors.Join(err, db.Close())
	}
	return db, nil
}

func (l *loader) load(ctx context.Context, in *text) error {
	if _, err := l.conn.ExecContext(ctx, fmt.Sprintf(`PRAGMA page_size = %d; PRAGMA max_page_count = %d; PRAGMA cache_size = -80000;
		PRAGMA temp_store = MEMORY; PRAGMA journal_mode = OFF; PRAGMA trusted_schema = OFF; PRAGMA ignore_check_constraints = ON; BEGIN`,
		pageBytes, diskBytes/pageBytes)); err != nil {
		return err
	}
	_, attachErr := sqlite.Limit(l.conn, sqlite3.SQLITE_LIMIT_ATTACHED, 0) // VACUUM attaches, too.
	_, lengthErr := sqlite.Limit(l.conn, sqlite3.SQLITE_LIMIT_LENGTH, maxRowBytes)
	if err := errors.Join(attachErr, lengthErr, l.guard(l.authorize)); err != nil {
		return err
	}
	if err := l.run(ctx, in); err != nil {
		return err
	}
	if l.inTransaction {
		return errors.New("the dump has BEGIN but no COMMIT, so rows may be missing; export it again")
	}
	return errors.Join(l.guard(nil), l.listTables())
}

func (l *loader) guard(authorize sqlite.AuthorizerFn) error {
	return l.conn.Raw(func(conn any) error { return conn.(sqlite.AuthorizerRegisterer).RegisterAuthorizer(authorize) })
}

// authorize lets a dump make and fill tables. What only adds behaviour or speed
// is skipped, and all else is refused.
func (l *loader) authorize(action sqlite.AuthorizerActionCode, first, second, _, _ string) sqlite.AuthorizerReturnCode {
	switch action {
	case sqlite.AuthCreateTable, sqlite.AuthDropTable, sqlite.AuthAlterTable, sqlite.AuthAnalyze, sqlite.AuthReindex,
		sqlite.AuthInsert, sqlite.AuthUpdate, sqlite.AuthDelete, sqlite.AuthSelect, sqlite.AuthRead:
		return sqlite.AuthorizerOK
	case sqlite.AuthCreateIndex:
		if strings.HasPrefix(first, "sqlite_autoindex_") { // Part of a table's definition.
			return sqlite.AuthorizerOK
		}
		return sqlite.AuthorizerIgnore
	case sqlite.AuthTransaction:
		l.inTransaction = first != "COMMIT" // sqlite3 ends a dump that failed with ROLLBACK.
		return sqlite.AuthorizerIgnore
	case sqlite.AuthPragma, sqlite.AuthCreateTrigger, sqlite.AuthCreateView, sqlite.AuthCreateVTable:
		return sqlite.AuthorizerIgnore
	case sqlite.AuthFunction:
		if second != "load_extension" {
			return sqlite.AuthorizerOK
		}
		l.denied = "load an extension"
	case sqlite.AuthAttach:
		l.denied = "open another file"
	default:
		l.denied = "do more than make and fill tables"
	}
	return sqlite.AuthorizerDeny
}

var (
	insertPrefix = regexp.MustCompile(`(?i)^INSERT\s+INTO\s[^';]*?\bVALUES`)
	namesRowid   = regexp.MustCompile(`(?i)` + QueueTable + `\W*\(\W*(_?rowid_?|oid)\b`)
	// A dump's indexes and triggers may be on a view that was skipped, and it declares a virtual table by writing to the schema.
	dispensable = regexp.MustCompile(`(?i)^(CREATE\s+(UNIQUE\s+)?(INDEX|TRIGGER)\s|INSERT\s+INTO\s+\W?sqlite_|DELETE\s+FROM\s+\W?sqlite_)`)
)

func (l *loader) run(ctx context.Context, in *text) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	deadline := time.Now().Add(timeAllowance)
	timer := time.AfterFunc(timeAllowance, func() { stop(errors.New("it takes far longer than a dump of this size should")) })
	defer timer.Stop()

	lastLine := 1
	statements := bufio.NewScanner(filling{in})
	statements.Buffer(make([]byte, 1<<20), 2*maxRowBytes)
	statements.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, statement := nextStatement(data, atEOF)
		lastLine += bytes.Count(data[:advance], []byte("\n"))
		return advance, statement, nil
	})
	for statements.Scan() {
		statement := statements.Bytes()
		in.sinceRow = 0
		deadline = deadline.Add(time.Duration(len(statement)) * timePerByte)
		if l.prefix > 0 && len(l.batch) < batchBytes && bytes.HasPrefix(statement, l.batch[:l.prefix]) {
			l.batch = append(append(l.batch, ','), statement[l.prefix:]...)
		} else {
			timer.Reset(time.Until(deadline))
			if err := l.flush(ctx); err != nil {
				return err
			}
			l.batch, l.prefix = append(l.batch, statement...), len(insertPrefix.Find(statement))
			l.renumbered = l.renumbered && !namesRowid.Match(statement[:l.prefix])
		}
		line := lastLine - bytes.Count(statement, []byte("\n"))
		l.members = append(l.members, member{line, len(l.batch) - len(statement) + l.prefix, len(l.batch)})
	}
	if err := statements.Err(); err != nil {
		return fmt.Errorf("after line %d: %w", lastLine, err)
	}
	return l.flush(ctx)
}

// flush runs the batch. One that does not compile runs again a statement at a time, to find the line.
func (l *loader) flush(ctx context.Context) error {
	batch, members := string(l.batch), l.members
	l.batch, l.members = l.batch[:0], l.members[:0]
	// An ON CONFLICT clause at the end would apply to the whole batch. Anywhere else it does not compile.
	if n := len(members); n > 1 && !onConflict.MatchString(batch[members[n-1].start:]) {
		l.denied = ""
		if _, err := l.conn.ExecContext(ctx, batch); err == nil {
			return nil
		} else if resultCode(err) != sqlite3.SQLITE_ERROR { // Without a journal, a part of it may have been done.
			return fmt.Errorf("lines %d to %d: %w", members[0].line, members[n-1].line, l.explain(ctx, err))
		}
	}
	for _, m := range members {
		statement := batch[:l.prefix] + batch[m.start:m.end]
		l.denied = ""
		if err := l.execute(ctx, statement); err != nil && (ctx.Err() != nil || !dispensable.MatchString(statement)) {
			return fmt.Errorf("line %d: %w", m.line, l.explain(ctx, err))
		}
	}
	return nil
}

func (l *loader) execute(ctx context.Context, statement string) error {
	if err := l.restoreKey(ctx, statement); err != nil {
		return err
	}
	if _, err := l.conn.ExecContext(ctx, statement); err != nil {
		return err
	}
	return l.postponeKey(ctx, statement)
}

func (l *loader) explain(ctx context.Context, err error) error {
	switch message := err.Error(); {
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case l.denied != "":
		return fmt.Errorf("a dump may not %s", l.denied)
	case resultCode(err) == sqlite3.SQLITE_NOMEM:
		return fmt.Errorf("it needs more than the limit of %d MiB of memory", heapBytes>>20)
	case strings.Contains(message, "incomplete input"), strings.Contains(message, `unrecognized token: "'`):
		return errCutOff
	case strings.Contains(message, "no such table"):
		return fmt.Errorf("%w; the dump must have its CREATE TABLE statements", err)
	}
	return fmt.Errorf("%.300s", err.Error()) // SQLite quotes the token that it stumbled on, however long.
}
