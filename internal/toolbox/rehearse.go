package toolbox

import (
	"context"
	"fmt"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/internal/sandbox/changes"
	"gatehouse.dev/gatehouse/internal/toolbox/wire"
)

const maxRehearsalTime = 30 * time.Second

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
		if len(list) > changes.MaxEntries || slices.ContainsFunc(list, func(entry string) bool { return len(entry) > changes.MaxEntryBytes }) {
			return Rehearsal{}, fmt.Errorf("rehearsing %s: %w: it sent a list that is too long", call.Tool, ErrLost)
		}
	}
	return Rehearsal{
		Completed: !reply.IsError, Message: bounded(reply.Text),
		Created: reply.Created, Changed: reply.Changed, Deleted: reply.Deleted,
	}, nil
}

func (s *Server) rehearse(ctx context.Context, req wire.Request) wire.Reply {
	const notDone = "The rehearsal could not be done, so it does not show what the real call would do: %.1000s."
	program, limits := s.processOf(req)
	if program == nil {
		return wire.Reply{IsError: true, Text: fmt.Sprintf(notDone, req.Tool+" runs no process")}
	}
	limits.Timeout = min(limits.Timeout, maxRehearsalTime)
	found, err := program.Rehearse(ctx, s.sandbox, limits)
	if err != nil {
		return wire.Reply{IsError: true, Text: fmt.Sprintf(notDone, err)}
	}
	message := "This was a rehearsal on a throw-away copy with no network, and the real call may differ. "
	if found.Stopped {
		message += fmt.Sprintf("The process was killed at its timeout of %s, so the lists hold only what it had done by then.", limits.Timeout)
	} else {
		message += fmt.Sprintf("The process ended with exit status %d.", found.Status)
	}
	if found.Stopped || found.Status != 0 {
		message += " If it needs the network, that may be why, and the real call may do more than is listed."
	}
	message += unlisted(found.Created, "created") + unlisted(found.Changed, "changed") + unlisted(found.Deleted, "deleted")
	return wire.Reply{
		IsError: found.Stopped, Text: message,
		Created: found.Created.Entries, Changed: found.Changed.Entries, Deleted: found.Deleted.Entries,
	}
}

func unlisted(list changes.List, verb string) string {
	if list.More == 0 {
		return ""
	}
	return fmt.Sprintf(" It %s %d more than are listed.", verb, list.More)
}
