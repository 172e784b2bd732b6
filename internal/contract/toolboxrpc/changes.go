package toolboxrpc

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Change is a path that differs from the baseline that RecordBaseline recorded.
type Change struct {
	// Entry has only a Path, unless Kind is Created or Modified.
	Entry
	Kind workspace.Change
	// Problem says why the path is Unreadable.
	Problem string
}

// Comparison says what Changes looks at.
type Comparison struct {
	// Skip are the paths that were given to RecordBaseline.
	Skip []string
	// Gitignore leaves out the new files that a .gitignore names.
	Gitignore bool
	// Tracked are new files that count even if they are ignored, or in a cache.
	Tracked []string
}

// RecordBaseline records the content of the workspace as the baseline for Changes, except for the clean paths in skip.
// The baseline lasts as long as the scratch directory.
func (c *Client) RecordBaseline(ctx context.Context, skip []string) error {
	if _, err := c.request(ctx, Request{Op: OpRecordBaseline, Skip: skip}, nil); err != nil {
		return fmt.Errorf("noting what the workspace holds: %w", err)
	}
	return nil
}

// Changes lists what differs from the baseline. If hasBaseline is false there is no baseline, and every file is new.
// With an error, Changes returns what it had listed until then.
func (c *Client) Changes(ctx context.Context, compare Comparison) (changes []Change, hasBaseline bool, err error) {
	req := Request{Op: OpChanges, Skip: compare.Skip, Gitignore: compare.Gitignore}
	for _, name := range compare.Tracked {
		req.Paths = append(req.Paths, []byte(name))
	}
	nameBytes := 0
	last, err := c.request(ctx, req, func(reply Reply) error {
		entry, err := entryBelow(".", reply)
		if err != nil {
			return err
		}
		nameBytes += len(entry.Path) + len(entry.Target) + len(reply.Text)
		// The toolbox lists up to MaxEntries new files. The factor leaves room for as many other changes.
		if len(changes) > 2*MaxEntries || nameBytes > 2*maxNameBytes {
			return fmt.Errorf("more than %d files have changed", len(changes))
		}
		changes = append(changes, Change{Entry: entry, Kind: reply.Change, Problem: reply.Text})
		return ctx.Err()
	})
	if err != nil {
		return changes, true, fmt.Errorf("listing the changes: %w", err)
	}
	return changes, !last.NoBaseline, nil
}
