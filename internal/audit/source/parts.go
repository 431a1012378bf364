package source

import (
	"fmt"
	"hash/maphash"
)

// parts joins the lists of jobs in one file, such as pages or the results of a batch. If two
// of them have the same job, the queries overlapped, which says nothing against the queue.
type parts struct {
	count   int
	offset  int64    // Where the current list starts.
	current []uint64 // Hashes of its IDs.
	earlier map[uint64]struct{}
}

var idSeed = maphash.MakeSeed()

func (p *parts) add(offset int64, id string) error {
	if p.count == 0 {
		p.earlier = map[uint64]struct{}{}
	}
	if p.count == 0 || offset != p.offset {
		for _, hash := range p.current {
			p.earlier[hash] = struct{}{}
		}
		p.count, p.offset, p.current = p.count+1, offset, p.current[:0]
	}
	hash := maphash.String(idSeed, id)
	if _, again := p.earlier[hash]; again && id != "" {
		return fmt.Errorf("the job %.80q is in two lists of rows; export the queue once, with one query", id)
	}
	p.current = append(p.current, hash)
	return nil
}

func (p *parts) notes() []string {
	if p.count < 2 {
		return nil
	}
	return []string{fmt.Sprintf("The file has %d lists of jobs, which are taken as one queue at one moment.", p.count)}
}
