package toolbox

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

const lockInterval = 100 * time.Millisecond

// TakeOver is NewServer for directories that an earlier server may have used. It waits for the lock on scratch,
// and then cleans up after the earlier server. The new server holds the lock until it is closed or its process ends.
func TakeOver(ctx context.Context, workspace, scratch string, options Options) (*Server, error) {
	lock, err := lockScratch(ctx, scratch)
	if err != nil {
		return nil, fmt.Errorf("locking the scratch directory: %w", err)
	}
	// If our user owns the workspace directory, a process may have removed the owner's permissions.
	if info, err := os.Stat(workspace); err == nil && info.Mode()&0o700 != 0o700 {
		_ = os.Chmod(workspace, info.Mode()|0o700)
	}
	s, err := NewServer(workspace, scratch, options)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	s.lock = lock
	if err := s.sandbox.Recover(); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := s.files.Recover(filepath.Join(scratch, "pending-write")); err != nil {
		slog.Warn("An interrupted write could not be finished", "error", err)
	}
	return s, nil
}

// lockScratch locks a file at the top of scratch. No process can see that file, and none inherits its descriptor.
func lockScratch(ctx context.Context, scratch string) (*os.File, error) {
	file, err := os.OpenFile(filepath.Join(scratch, "lock"), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for first := true; ; first = false {
		switch err := unix.Flock(int(file.Fd()), unix.LOCK_EX|unix.LOCK_NB); {
		case err == nil:
			return file, nil
		case !errors.Is(err, unix.EWOULDBLOCK):
			return nil, errors.Join(fmt.Errorf("%w; use a volume that supports flock", err), file.Close())
		case first:
			slog.Info("Waiting for the run's last toolbox to end")
		}
		select {
		case <-ctx.Done():
			return nil, errors.Join(fmt.Errorf("the run's last toolbox still holds it: %w", ctx.Err()), file.Close())
		case <-time.After(lockInterval):
		}
	}
}
