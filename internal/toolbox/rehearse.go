package toolbox

import (
	"context"
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/changes"
)

const maxRehearsalTime = 30 * time.Second

func (s *Server) rehearse(ctx context.Context, call toolboxrpc.Call) toolboxrpc.Rehearsal {
	const notDone = "The rehearsal could not be done, so it does not show what the real call would do: %.1000s."
	program := s.programFor(call)
	if program == nil {
		return toolboxrpc.Rehearsal{Message: fmt.Sprintf(notDone, call.Tool+" runs no process")}
	}
	options := s.optionsFor(ctx, call)
	options.Timeout = min(options.Timeout, maxRehearsalTime)
	found, err := program.Rehearse(ctx, s.sandbox, options)
	if err != nil {
		return toolboxrpc.Rehearsal{Message: fmt.Sprintf(notDone, err)}
	}
	message := "This was a rehearsal on a throw-away copy with no network, and the real call may differ. "
	if found.Stopped {
		message += fmt.Sprintf("The process was killed at its timeout of %s, so the lists hold only what it had done by then.", options.Timeout)
	} else {
		message += fmt.Sprintf("The process ended with exit status %d.", found.Status)
	}
	if found.Stopped || found.Status != 0 {
		message += " If it needs the network, that may be why, and the real call may do more than is listed."
	}
	message += unlisted(found.Created, "created") + unlisted(found.Changed, "changed") + unlisted(found.Deleted, "deleted")
	return toolboxrpc.Rehearsal{
		Completed: !found.Stopped, Message: toolboxrpc.Truncate(message),
		Created: found.Created.Entries, Changed: found.Changed.Entries, Deleted: found.Deleted.Entries,
	}
}

func unlisted(list changes.List, verb string) string {
	if list.More == 0 {
		return ""
	}
	return fmt.Sprintf(" It %s %d more than are listed.", verb, list.More)
}
