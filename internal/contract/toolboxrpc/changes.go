package toolboxrpc

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Change is a path that differs from what the workspace held when it was marked.
type Change struct {
	// Entry has only a Path, unless Kind is Created or Modified.
	Entry
	Kind workspace.Change
	// Problem says why the path is Unreadable.
	Problem string
}

// Comparison says what Changes looks at.
type Comparison struct {
	// Skip are the paths that were given to Mark.
	Skip []string
	// Gitignore leaves out the new files that a .gitignore names.
	Gitignore bool
	// Tracked are new files that count even if they are ignored, or in a cache.
	Tracked []string
}

// Mark notes what the workspace holds, less the clean paths in skip. The note lasts as long as the scratch directory.
func (c *Client) Mark(ctx context.Context, skip []string) error {
	if _, err := c.request(ctx, wire.Request{Op: wire.Mark, Skip: skip}, nil); err != nil {
		return fmt.Errorf("noting what the workspace holds: %w", err)
	}
	return nil
}

// Changes lists what differs from the mark. If marked is false there is none, and every file is new.
// With an error, it returns what it had listed until then.
func (c *Client) Changes(ctx context.Context, compare Comparison) (changes []Change, marked bool, err error) {
	req := wire.Request{Op: wire.Changes, Skip: compare.Skip, Gitignore: compare.Gitignore, Paths: toBytes(compare.Tracked)}
	nameBytes := 0
	last, err := c.request(ctx, req, func(reply wire.Reply) error {
		entry, err := entryBelow(".", reply)
		if err != nil {
			return err
		}
		// Beside the new files that the server allows, there is room for as many others.
		if nameBytes += len(entry.Path) + len(entry.Target) + len(reply.Text); len(changes) > 2*wire.MaxEntries || nameBytes > 2*maxNameBytes {
			return fmt.Errorf("more than %d files have changed", len(changes))
		}
		changes = append(changes, Change{Entry: entry, Kind: reply.Change, Problem: reply.Text})
		return ctx.Err()
	})
	if err != nil {
		return changes, true, fmt.Errorf("listing the changes: %w", err)
	}
	return changes, !last.Unmarked, nil
}

func toBytes(names []string) (raw [][]byte) {
	for _, name := range names {
		raw = append(raw, []byte(name))
	}
	return raw
}
