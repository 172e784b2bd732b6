package sandbox

import (
	"fmt"
	"io"
	"os"

	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
)

// OutboxPath is where a process finds the Outbox of its Command.
const OutboxPath = backend.OutboxPath

// Outbox is a directory in which one process leaves files for the toolbox. No other sandbox mounts it.
type Outbox struct{ dir *os.Root }

// NewOutbox returns an empty Outbox, which the caller must discard.
func (s *Sandbox) NewOutbox() (*Outbox, error) {
	name, err := s.newCallDir("outbox")
	if err != nil {
		return nil, err
	}
	dir, err := os.OpenRoot(name)
	if err != nil {
		return nil, fmt.Errorf("opening the call's outbox: %w", err)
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

// Discard removes the Outbox. A failure is harmless, because no later process can reach the directory.
func (o *Outbox) Discard() {
	_ = o.dir.Close()
	_ = RemoveAll(o.dir.Name())
}
