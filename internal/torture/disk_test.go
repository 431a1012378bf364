package torture

import (
	"bytes"
	"errors"
	"io/fs"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"modernc.org/sqlite/vfs"
)

const (
	databaseName = "bridge.db"
	sectorBytes  = 512
)

var errNoPower = errors.New("the power is off")

// disk is a file system in memory that knows which of its writes are durable.
type disk struct {
	mu    sync.Mutex
	files map[string]*file
	fault fault
	off   bool
}

// fault is what goes wrong next. The zero value is nothing.
type fault struct {
	in           int  // It strikes at this write or sync from now, counting from 1.
	inCheckpoint bool // Whether only those of the main file count.
	fullFor      int  // The writes that then find the disk full. If none, the power goes.
}

type file struct {
	*disk
	name            string
	cached, durable []byte
	unsynced        []change
}

// change is a write, or with no data a truncation.
type change struct {
	at   int64
	data []byte
}

func (c change) apply(content []byte) []byte {
	content = append(content, make([]byte, max(0, int(c.at)+len(c.data)-len(content)))...)
	if c.data == nil {
		return content[:c.at]
	}
	copy(content[c.at:], c.data)
	return content
}

func (d *disk) arm(f fault) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.fault = f
}

// strike counts one write or sync, and returns its error.
func (f *file) strike(writing bool) error {
	if next := &f.fault; next.in > 0 && (!next.inCheckpoint || f.name == databaseName) {
		next.in--
		f.off = f.off || next.in == 0 && next.fullFor == 0
	}
	switch {
	case f.off:
		return errNoPower
	case writing && f.fault.in == 0 && f.fault.fullFor > 0:
		f.fault.fullFor--
		return vfs.ErrFull
	}
	return nil
}

// cutPower makes every later change fail, and reports whether a checkpoint was under way.
func (d *disk) cutPower() (inCheckpoint bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.off = true
	return len(d.files[databaseName].unsynced) > 0
}

// restorePower leaves what was synced, and a random part of the rest: none or
// all of it, or any of its sectors, some of them holding noise. So a later write
// may survive an earlier one, and a write may survive in part.
func (d *disk) restorePower(r *rand.Rand) {
	d.mu.Lock()
	defer d.mu.Unlock()
	survival := []float64{0, 0, 0.5, 0.95, 1}[r.IntN(5)]
	for _, name := range slices.Sorted(maps.Keys(d.files)) {
		f := d.files[name]
		for _, c := range f.unsynced {
			if r.Float64() < survival {
				f.durable = c.apply(f.durable)
			} else if survival > 0 && c.data != nil && r.IntN(4) == 0 {
				f.durable = change{c.at, bytes.Repeat([]byte{byte(r.Uint32())}, len(c.data))}.apply(f.durable)
			}
		}
		f.cached, f.unsynced = slices.Clone(f.durable), nil
	}
	d.off, d.fault = false, fault{}
}

func (d *disk) Open(name string, flags vfs.OpenFlag) (vfs.File, vfs.OpenFlag, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.files[name] == nil {
		if flags&vfs.OpenCreate == 0 {
			return nil, 0, fs.ErrNotExist
		}
		d.files[name] = &file{disk: d, name: name}
	}
	return d.files[name], flags, nil
}

func (d *disk) Delete(name string, _ bool) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.off {
		return errNoPower
	}
	delete(d.files, name)
	return nil
}

func (d *disk) Access(name string, _ vfs.AccessFlag) (bool, error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.files[name] != nil, nil
}

func (*disk) FullPathname(name string) (string, error) { return name, nil }

func (*file) Close() error { return nil }

func (f *file) Size() (int64, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return int64(len(f.cached)), nil
}

func (f *file) ReadAt(p []byte, at int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	return bytes.NewReader(f.cached).ReadAt(p, at)
}

func (f *file) WriteAt(p []byte, at int64) (int, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.strike(true)
	if errors.Is(err, vfs.ErrFull) {
		p = p[:len(p)/2]
	} else if err != nil {
		return 0, err
	}
	for sector := range slices.Chunk(slices.Clone(p), sectorBytes) {
		f.record(change{at, sector})
		at += sectorBytes
	}
	return len(p), err
}

func (f *file) Truncate(size int64) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	err := f.strike(false)
	if err == nil {
		f.record(change{at: size})
	}
	return err
}

func (f *file) record(c change) { f.cached, f.unsynced = c.apply(f.cached), append(f.unsynced, c) }

func (f *file) Sync(vfs.SyncFlag) error {
	time.Sleep(50 * time.Microsecond) // Meanwhile writers queue up, and share the next commit.
	f.mu.Lock()
	defer f.mu.Unlock()
	if err := f.strike(false); err != nil {
		return err
	}
	for _, c := range f.unsynced {
		f.durable = c.apply(f.durable)
	}
	f.unsynced = nil
	return nil
}
