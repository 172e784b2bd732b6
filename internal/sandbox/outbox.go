package sandbox

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// OutboxPath is where a process finds the Outbox of its Command.
const OutboxPath = "/gatehouse/outbox"

// Outbox is a directory in which one process leaves files for the toolbox. No other sandbox mounts it.
type Outbox struct{ dir *os.Root }

// NewOutbox returns an empty Outbox, which the caller must discard.
func (s *Sandbox) NewOutbox() (*Outbox, error) {
	if _, err := s.base(); err != nil {
		return nil, fmt.Errorf("the sandbox cannot start: %w", err)
	}
	name, err := os.MkdirTemp(s.scratch, "outbox")
	if err == nil {
		name, err = filepath.Abs(name)
	}
	var dir *os.Root
	if err == nil {
		dir, err = os.OpenRoot(name)
	}
	if err != nil {
		return nil, fmt.Errorf("making a directory for the call in the scratch directory: %w", err)
	}
	return &Outbox{dir}, nil
}

// Read returns up to limit bytes of a regular file that the process left.
func (o *Outbox) Read(name string, limit int64) ([]byte, error) {
	file, err := nofollow.OpenFile(o.dir, name, os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer func() { _ = file.Close() }()
	return io.ReadAll(io.LimitReader(file, limit))
}

// Discard removes the Outbox. What cannot be removed is out of every process's reach.
func (o *Outbox) Discard() {
	_ = o.dir.Close()
	_ = RemoveAll(o.dir.Name())
}

// RemoveAll removes a tree in which processes have worked, whatever modes they left in it.
func RemoveAll(dir string) error {
	_ = filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(name, 0o700)
		}
		return nil
	})
	return os.RemoveAll(dir)
}
