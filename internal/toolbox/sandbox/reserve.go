package sandbox

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"syscall"
)

// The pieces are small, so that a process finds little of what was freed to start it, and many, to hold inodes too.
const reservePieces, pieceBytes = 64, 8 << 10

// reserve is space that is set aside so that, on a full volume, the command that frees some can still
// start. The zero value holds nothing.
type reserve struct {
	mu   sync.Mutex
	dir  string
	held int
}

// open takes over the pieces in dir.
func (r *reserve) open(dir string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	pieces, _ := os.ReadDir(dir) // It is made with the first piece.
	r.dir, r.held = dir, len(pieces)
}

func (r *reserve) piece(n int) string { return filepath.Join(r.dir, strconv.Itoa(n)) }

// refill takes back as much as there is room for.
func (r *reserve) refill() {
	r.mu.Lock()
	defer r.mu.Unlock()
	for ; r.dir != "" && r.held < reservePieces; r.held++ {
		noise := make([]byte, pieceBytes) // Zeros take no space where a file system compresses.
		_, _ = rand.Read(noise)
		if os.MkdirAll(r.dir, 0o700) != nil || os.WriteFile(r.piece(r.held), noise, 0o600) != nil {
			_ = os.Remove(r.piece(r.held))
			return
		}
	}
}

// free gives up at most so many pieces, and reports whether there were any.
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

// spendOn repeats write, with one piece more of room each time, while it fails for lack of space.
func (r *reserve) spendOn(write func() error) error {
	for {
		if err := write(); !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) || !r.free(1) {
			return err
		}
	}
}
