package journal

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// tryLock fails only if another holds the lock. A file system that has no locks leaves it to the lease.
func tryLock(file *os.File) bool {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	return !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR)
}

// allocate sets room aside for the file to grow to a size.
func allocate(file *os.File, size int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, max(0, size-2*reserve), min(size, 2*reserve))
}

// syncFileSystem does not hold it against the journal that a tool's write found no room.
func syncFileSystem(file *os.File) error {
	if err := unix.Syncfs(int(file.Fd())); !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.EDQUOT) {
		return err
	}
	return nil
}
