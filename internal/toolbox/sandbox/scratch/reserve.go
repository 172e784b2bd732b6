package scratch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

// The reserve consists of small files, so that little of the freed space is left for the process to fill, and of many,
// so that it reserves inodes too.
const reservePieces, pieceBytes = 64, 8 << 10

// reserve is disk space that is held back, so that a command that frees space can start on a full volume. The zero
// value holds nothing.
type reserve struct {
	mu   sync.Mutex
	dir  string
	held int
}

// open takes over the files in dir.
func (r *reserve) open(dir string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pieces, _ := os.ReadDir(dir) // RefillReserve creates the directory.
	r.dir, r.held = dir, len(pieces)
}

func (r *reserve) piece(n int) string { return filepath.Join(r.dir, strconv.Itoa(n)) }

// RefillReserve reserves as much space again as the volume has room for.
func (d *Dir) RefillReserve() {
	r := &d.reserve
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; r.dir != "" && r.held < reservePieces; r.held++ {
		noise := make([]byte, pieceBytes) // Zeros take no space where a file system compresses.
		_, _ = rand.Read(noise)
		if err := cmp.Or(os.MkdirAll(r.dir, 0o700), os.WriteFile(r.piece(r.held), noise, 0o600)); err != nil {
			_ = os.Remove(r.piece(r.held))
			return
		}
	}
}

// free removes up to that many files, and reports whether it removed any.
func (r *reserve) free(pieces int) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	pieces = min(pieces, r.held)
	for range pieces {
		r.held--
		_ = os.Remove(r.piece(r.held))
	}
	return pieces > 0
}

// RetryWhenFull calls write. While write fails for lack of space, it frees a piece of the reserve and calls write
// again.
func (d *Dir) RetryWhenFull(write func() error) error {
	for {
		err := write()
		if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
			return err
		}
		if freed := d.reserve.free(1); !freed {
			return err
		}
	}
}

// FreeReserve frees all of the reserved space, and reports whether there was any.
func (d *Dir) FreeReserve() bool { return d.reserve.free(reservePieces) }
