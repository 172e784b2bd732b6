package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"time"
)

const lockRetry = 100 * time.Millisecond

// Open opens or creates a journal file. It waits while another process has the file open. Each entry, old or
// new, is also written to echo.
//
// Open removes an incomplete last line. It leaves a file with any other damage unchanged. The Journal then has
// the entries before the damage, and Append fails.
//
// A last line that was torn is removed. After any other damage the file is left as it is: the journal
// has the entries before that, and takes no more.
func Open(ctx context.Context, path string, echo io.Writer) (*Journal, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, fmt.Errorf("opening the journal: %w", err)
	}
	j := &Journal{file: file, echo: echo}
	if err = awaitLock(ctx, file); err == nil {
		err = j.load()
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("opening the journal: %w", err), file.Close())
	}
	// A crash could lose a new file unless its directory is synced. The file systems that refuse this do not need it.
	if dir, err := os.Open(filepath.Dir(path)); err == nil {
		_ = dir.Sync()
		_ = dir.Close()
	}
	return j, nil
}

// Damage returns what Open found wrong, if anything.
func (j *Journal) Damage() error {
	j.mu.Lock()
	defer j.mu.Unlock()
	if damage, found := errors.AsType[*DamageError](j.writeErr); found {
		return damage
	}
	return nil
}

func awaitLock(ctx context.Context, file *os.File) error {
	for tries := 1; !tryLock(file); tries++ {
		if tries%100 == 0 {
			slog.Warn("Waiting for the agent of an earlier pod to close the journal")
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(lockRetry):
		}
	}
	return nil
}

func (j *Journal) load() error {
	err := scan(j.file, func(e Entry, line []byte) error {
		sum, err := verifyChecksum(line, j.sum)
		if err == nil {
			j.index(e, len(line), sum)
			j.log(e, nil)
		}
		return err
	})
	j.synced = j.size
	if _, damaged := errors.AsType[*DamageError](err); damaged {
		j.writeErr = err
		return nil
	} else if err != nil {
		return err
	}
	info, err := j.file.Stat()
	if err == nil && info.Size() > j.size { // Truncating also frees the reserved space.
		err = j.file.Truncate(j.size)
	}
	if err != nil || j.size == 0 {
		return err
	}
	return j.file.Sync()
}
