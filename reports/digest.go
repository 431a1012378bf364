package reports

import (
	"encoding/hex"
	"fmt"
)

// Digest adds up the SHA-256 hashes of the seeds' runs. Addition has no order, so it
// does not depend on how the seeds were split among processes or shards.
type Digest [32]byte

// Add adds other to d, modulo 2^256.
func (d *Digest) Add(other Digest) {
	carry := 0
	for i := len(d) - 1; i >= 0; i-- {
		carry += int(d[i]) + int(other[i])
		d[i], carry = byte(carry), carry>>8
	}
}

func (d Digest) String() string { return hex.EncodeToString(d[:]) }

// MarshalText writes hex.
func (d Digest) MarshalText() ([]byte, error) { return []byte(d.String()), nil }

// UnmarshalText reads hex.
func (d *Digest) UnmarshalText(text []byte) error {
	if len(text) != 2*len(d) {
		return fmt.Errorf("a digest has %d hex digits, not %d", 2*len(d), len(text))
	}
	_, err := hex.Decode(d[:], text)
	return err
}
