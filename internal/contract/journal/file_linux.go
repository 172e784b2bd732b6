package journal

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// tryLock reports false only if another process holds the lock. On a file system without locks, only the
// gateway's lease keeps two agents apart.
func tryLock(file *os.File) bool {
	err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB)
	return !errors.Is(err, unix.EWOULDBLOCK) && !errors.Is(err, unix.EINTR)
}

// allocate reserves disk space for the file to grow to a size.
func allocate(file *os.File, size int64) error {
	return unix.Fallocate(int(file.Fd()), unix.FALLOC_FL_KEEP_SIZE, max(0, size-2*reserve), min(size, 2*reserve))
}

// syncFileSystem ignores errors about space, which come from a tool's writes and not from the journal's.
func syncFileSystem(file *os.File) error {
	if err := unix.Syncfs(int(file.Fd())); !errors.Is(err, unix.ENOSPC) && !errors.Is(err, unix.EDQUOT) {
		return err
	}
	return nil
}
