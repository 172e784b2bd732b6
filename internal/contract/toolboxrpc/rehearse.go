package toolboxrpc

import (
	"context"
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Rehearsal is what a process did to a throw-away copy of the workspace.
type Rehearsal struct {
	// Completed is set if the process exited by itself, with any status.
	// After a timeout Completed is false, and the lists hold what the process had done until then.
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
	reply, err := c.requestOrLost(ctx, call.request(OpRehearse))
	if err != nil {
		return Rehearsal{}, fmt.Errorf("rehearsing %s: %w", call.Tool, err)
	}
	rehearsal := reply.Rehearsal
	tooLong := func(entry string) bool { return len(entry) > workspace.MaxRehearsalEntryBytes }
	for _, list := range [][]string{rehearsal.Created, rehearsal.Changed, rehearsal.Deleted} {
		if len(list) > workspace.MaxRehearsalEntries || slices.ContainsFunc(list, tooLong) {
			return Rehearsal{}, fmt.Errorf("rehearsing %s: %w: it sent a list that is too long", call.Tool, ErrLost)
		}
	}
	rehearsal.Message = Truncate(rehearsal.Message)
	return rehearsal, nil
}
