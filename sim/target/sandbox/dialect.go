package sandbox

import (
	"errors"
	"slices"
	"strings"

	sqlite3 "modernc.org/sqlite/lib"

	base "bridgecheck/impl/sqlite"
	"bridgecheck/sim/sqlite"
)

// This file says which SQL a hosted database refuses, and how it words a failure.

var (
	readingPragmas = []string{
		"table_info", "table_xinfo", "table_list", "index_list", "index_info", "index_xinfo", "foreign_key_list", "user_version",
		"foreign_key_check", "integrity_check", "quick_check", "database_list", "function_list", "collation_list", "page_count", "freelist_count",
	}
	// These tune a file or a connection. Programs often set them, and here they do nothing.
	ignoredPragmas = []string{"journal_mode", "synchronous", "busy_timeout", "cache_size", "foreign_keys", "temp_store", "optimize"}
)

func authorize(action sqlite.Action) error {
	switch action.Code {
	case sqlite3.SQLITE_TRANSACTION:
		return errors.New("there are no interactive transactions; send a batch, which is atomic")
	case sqlite3.SQLITE_ATTACH, sqlite3.SQLITE_DETACH:
		return errors.New("there is one database, and no file")
	case sqlite3.SQLITE_INSERT: // Creating anything inserts into its database's schema.
		if action.Database == "temp" {
			return errors.New("nothing temporary outlasts a request")
		}
	case sqlite3.SQLITE_PRAGMA:
		if name := strings.ToLower(action.Name); slices.Contains(ignoredPragmas, name) {
			return sqlite.Skip
		} else if !slices.Contains(readingPragmas, name) {
			return errors.New("PRAGMA " + name + " is not available")
		}
	}
	return nil
}

// Error is a statement's failure.
type Error struct {
	Code    string // As libSQL names it, such as SQLITE_CONSTRAINT.
	Message string
	Offset  *int // The byte of the SQL at which it could not be compiled, if SQLite names one.
}

func (e *Error) Error() string { return e.Code + ": " + e.Message }

// Constraint is the Code of a write that the schema refuses.
const Constraint = "SQLITE_CONSTRAINT"

const generic = "SQLITE_ERROR"

// asLibSQL turns any error into an *Error.
func asLibSQL(err error) error {
	failure, ofSQLite := errors.AsType[*base.Error](err)
	switch {
	case err == nil:
		return nil
	case errors.Is(err, sqlite.ErrSeveral):
		return &Error{Code: generic, Message: err.Error() + "; send a batch"}
	case errors.Is(err, sqlite.ErrWrites):
		return &Error{Code: generic, Message: "a batch in read mode cannot write"}
	case !ofSQLite:
		return &Error{Code: generic, Message: err.Error()}
	}
	switch failure.Code & 0xff {
	case sqlite3.SQLITE_CONSTRAINT:
		return &Error{Code: Constraint, Message: failure.Message}
	case sqlite3.SQLITE_MISMATCH:
		return &Error{Code: "SQLITE_MISMATCH", Message: failure.Message}
	case sqlite3.SQLITE_AUTH:
		return &Error{Code: "SQLITE_AUTH", Message: failure.Message}
	case sqlite3.SQLITE_INTERRUPT:
		return &Error{Code: "SQLITE_INTERRUPT", Message: failure.Message}
	case sqlite3.SQLITE_CANTOPEN:
		return &Error{Code: "SQLITE_CANTOPEN", Message: "the statement needs a file, and there are none"}
	}
	if located, is := errors.AsType[*sqlite.LocatedError](err); is {
		return &Error{Code: generic, Message: failure.Message, Offset: &located.Offset}
	}
	return &Error{Code: generic, Message: failure.Message}
}
