package toolboxrpc

import (
	"context"
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
)

// Rehearsal is what a process did to a throw-away copy of the workspace.
type Rehearsal struct {
	// Completed is set if the process ran to its end, with any status, and the lists hold what it did.
	// After a timeout it is not, and they hold what it had done until then.
	Completed bool
	// Message says that this was a rehearsal, and how it ended or why it could not be done.
	Message string
	// Created, Changed and Deleted are sorted, and have at most 100 entries each. An entry is a
	// path, or a whole directory such as "build/ (12 entries)".
	Created, Changed, Deleted []string
}

// Rehearse runs a process tool with no lasting effect, and lists what it did to the workspace.
// The error is that of ctx, or wraps ErrLost.
func (c *Client) Rehearse(ctx context.Context, call Call) (Rehearsal, error) {
	reply, err := c.ask(ctx, call.request(wire.Rehearse))
	if err != nil {
		return Rehearsal{}, fmt.Errorf("rehearsing %s: %w", call.Tool, err)
	}
	for _, list := range [][]string{reply.Created, reply.Changed, reply.Deleted} {
		if len(list) > wire.MaxRehearsalEntries || slices.ContainsFunc(list, func(entry string) bool { return len(entry) > wire.MaxRehearsalEntryBytes }) {
			return Rehearsal{}, fmt.Errorf("rehearsing %s: %w: it sent a list that is too long", call.Tool, ErrLost)
		}
	}
	return Rehearsal{
		Completed: !reply.IsError, Message: wire.Bounded(reply.Text),
		Created: reply.Created, Changed: reply.Changed, Deleted: reply.Deleted,
	}, nil
}
