package scratch

import (
	"cmp"
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
)

// The reserve is disk space that is held back, so that a command that frees space can start on a full volume. Its files
// are small, so that little of the freed space is left for the process to fill, and many, so that they hold inodes too.
const reservePieces, pieceBytes = 64, 8 << 10

func (d *Dir) piece(n int) string { return filepath.Join(d.reserveDir, strconv.Itoa(n)) }

// RefillReserve reserves as much space again as the volume has room for.
func (d *Dir) RefillReserve() {
	d.mu.Lock()
	defer d.mu.Unlock()
	for ; d.reserveDir != "" && d.pieces < reservePieces; d.pieces++ {
		noise := make([]byte, pieceBytes) // Zeros take no space where a file system compresses.
		_, _ = rand.Read(noise)
		if err := cmp.Or(os.MkdirAll(d.reserveDir, 0o700), os.WriteFile(d.piece(d.pieces), noise, 0o600)); err != nil {
			_ = os.Remove(d.piece(d.pieces))
			return
		}
	}
}

// free removes up to count files of the reserve, and reports whether it removed any.
func (d *Dir) free(count int) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	count = min(count, d.pieces)
	for range count {
		d.pieces--
		_ = os.Remove(d.piece(d.pieces))
	}
	return count > 0
}

// RetryWhenFull calls write. While write fails for lack of space, it frees a piece of the reserve and calls write
// again.
func (d *Dir) RetryWhenFull(write func() error) error {
	for {
		err := write()
		if !errors.Is(err, syscall.ENOSPC) && !errors.Is(err, syscall.EDQUOT) {
			return err
		}
		if freed := d.free(1); !freed {
			return err
		}
	}
}

// FreeReserve frees all of the reserved space, and reports whether there was any.
func (d *Dir) FreeReserve() bool { return d.free(reservePieces) }
