package seam

import (
	"database/sql/driver"

	"bridgecheck/model/protocol"
)

// ReadState reads any bridge's database, which nobody may write meanwhile. The caller still owns the connection.
func ReadState(conn driver.Conn) (*protocol.State, error) {
	db := wrap(conn)
	defer db.unwrap()
	o, err := observe(db)
	if err != nil {
		return nil, err
	}
	return &o.State, nil
}
