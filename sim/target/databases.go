package target

import (
	"errors"
	"fmt"

	"bridgecheck/sim/target/sandbox"
)

// databases are the two that a program can use. On Val Town, one belongs to the val, and the other to its account.
type databases struct{ main, global *sandbox.DB }

// globalDatabase is the name by which a request asks for the second database.
const globalDatabase = "global"

func openDatabases() (d databases, err error) {
	if d.main, err = sandbox.Open(jobsTable); err != nil {
		return d, err
	}
	if d.global, err = sandbox.Open(jobsTable); err != nil {
		d.main.Close()
	}
	return d, err
}

func (d databases) named(name string) *sandbox.DB {
	if name == globalDatabase {
		return d.global
	}
	return d.main
}

// withJobs returns the database that has the table of jobs, or the main one if neither has.
func (d databases) withJobs() (*sandbox.DB, error) {
	const probe = "SELECT 1 FROM " + jobsTable + " LIMIT 0"
	if _, err := d.global.Query(probe); err != nil {
		return d.main, nil
	}
	if _, err := d.main.Query(probe); err != nil {
		return d.global, nil
	}
	return d.main, fmt.Errorf("both the main and the global database have %s, so the queue could be in either; create it in only one", jobsTable)
}

func (d databases) keep() error { return errors.Join(d.main.Keep(), d.global.Keep()) }

func (d databases) reset() error { return errors.Join(d.main.Reset(), d.global.Reset()) }

func (d databases) close() {
	d.main.Close()
	d.global.Close()
}

func (d databases) other(db *sandbox.DB) *sandbox.DB {
	if db == d.main {
		return d.global
	}
	return d.main
}
