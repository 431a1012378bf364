package store

import "time"

// turns makes a Group pause, so that other processes get the write lock too. Limits explains how.
type turns struct {
	began       time.Time
	locked      time.Duration // Since began.
	dataVersion int64
	sharedUntil time.Time
}

func (t *turns) held(since time.Time) { t.locked += time.Since(since) }

// yield is called between transactions, and pauses if one is due.
func (t *turns) yield(conn *Conn, limits *Limits) {
	turn := limits.Alone
	if t.began.Before(t.sharedUntil) {
		turn = limits.Shared
	}
	elapsed := time.Since(t.began)
	if elapsed < turn.Length {
		return
	}
	if t.locked > elapsed/4*3 {
		time.Sleep(turn.Pause)
	}
	t.began, t.locked = time.Now(), 0
	if version, err := conn.dataVersion(); err == nil {
		if t.dataVersion != 0 && version != t.dataVersion {
			t.sharedUntil = t.began.Add(limits.RememberOthers)
		}
		t.dataVersion = version
	}
}

func (c *Conn) dataVersion() (version int64, err error) {
	err = c.run(func(tx *Tx) error {
		version = tx.Row("PRAGMA data_version").Int(0)
		return nil
	})
	return version, err
}
