package seam

import (
	"database/sql/driver"

	"bridgecheck/model/protocol"
)

// ReadState reads any bridge's database, which nobody may write meanwhile. The caller still owns the connection.
func ReadState(conn driver.Conn) (*protocol.State, error) {
	db, err := wrap(conn)
	if err != nil {
		return nil, err
	}
	defer db.unwrap()
	o, err := observe(db)
	if err != nil {
		return nil, err
	}
	return &o.State, nil
}
