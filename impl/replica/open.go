package replica

import (
	"errors"
	"fmt"
	"os"

	"bridgecheck/impl/store"
)

// copyFile is a replica that is open in the current schema.
type copyFile struct {
	*store.File
	scratch string // The temporary file that stands in for a replica of an older schema.
}

// openCopy opens a replica, and changes nothing in it. One of an older schema is read through
// a migrated copy, which lies beside the database db because a backup's folder may be read-only.
func openCopy(path, db string) (copyFile, error) {
	if err := regular(path); err != nil {
		return copyFile{}, err
	}
	if store.Foreign(path) {
		return copyFile{}, store.ErrForeign
	}
	file, err := store.OpenReadOnly(path)
	if err != nil {
		return copyFile{}, err
	}
	var outdated bool
	err = file.Read(func(tx *store.Tx) error {
		if outdated = store.Outdated(tx); !outdated {
			return nil
		}
		// Copying rebuilds every index, and so would hide damage to one.
		if verdict := tx.Row(`PRAGMA integrity_check(1)`).Text(0); verdict != "ok" {
			return errors.New(verdict)
		}
		return nil
	})
	if err == nil && !outdated {
		return copyFile{File: file}, nil
	}
	defer file.Close()
	if err != nil {
		return copyFile{}, err
	}
	migrated := copyFile{scratch: scratchName(db)}
	if err = file.CopyTo(migrated.scratch); err == nil {
		migrated.File, err = store.Open(migrated.scratch)
	}
	if err != nil {
		_ = os.Remove(migrated.scratch)
		return copyFile{}, fmt.Errorf("it has an older schema, and a temporary copy could not be migrated: %w", err)
	}
	return migrated, nil
}

// Close closes the replica, and removes its temporary copy.
func (c copyFile) Close() error {
	if c.scratch != "" {
		defer os.Remove(c.scratch)
	}
	return c.File.Close()
}

// regular refuses a folder, which SQLite would call a disk I/O error, and a device or a pipe, on which it could wait for ever.
func regular(path string) error {
	switch info, err := os.Stat(path); {
	case err != nil, info.Mode().IsRegular():
		return nil //nolint:nilerr // Whoever needs the file reports that it is absent.
	case info.IsDir():
		return fmt.Errorf("%s is a folder: name a file", path)
	}
	return fmt.Errorf("%s is not a regular file", path)
}
