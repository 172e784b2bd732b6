package process

import (
	"fmt"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// maxNamed limits the paths that a note names.
const maxNamed = 8

// exit is how a process ended: with a status, killed after a timeout, or stopped as a runaway.
type exit struct {
	// box is the sandbox in which the process ran.
	box      *sandbox.Sandbox
	status   int
	timedOut bool
	timeout  time.Duration
	stop     runaway.Stop
	// notes say where the sandbox granted less than the policy.
	notes string
	// undone are the paths at which a change to what git executes was undone.
	undone []string
	// setAside are the new files that the sandbox renamed, because the policy does not let the process create them.
	setAside []sandbox.Move
}

func (e exit) failed() bool {
	return e.timedOut || e.stop != "" || e.status != 0 || len(e.undone)+len(e.setAside) > 0
}

// result returns the output, followed by notes on how the process ended.
func (e exit) result(output, timeoutAdvice string) toolboxrpc.Result {
	note := fmt.Sprintf("[Exit status %d.]", e.status)
	switch {
	case e.stop != "":
		note = "[" + string(e.stop) + "]"
	case e.timedOut:
		note = fmt.Sprintf("[Killed after its timeout of %s.%s]", e.timeout, timeoutAdvice)
	}
	refused := len(e.undone)+len(e.setAside) > 0 || e.box.ShowsRefusedWrite(output)
	if !e.failed() {
		if refused { // The script went on after a refused write, and the notes may explain the refusal.
			output += e.notes
		}
		return toolboxrpc.Result{Text: output + note}
	}
	return toolboxrpc.Result{Text: output + e.notes + e.undoneNote() + e.setAsideNote() + note, IsError: true, WriteRefused: refused}
}

func (e exit) setAsideNote() string {
	if len(e.setAside) == 0 {
		return ""
	}
	var moves []string
	for _, move := range e.setAside[:min(len(e.setAside), maxNamed)] {
		moves = append(moves, fmt.Sprintf("%.200q is now %.200q", move.From, move.To))
	}
	return fmt.Sprintf("[The policy does not let this call create %d path(s), so each was set aside: %s. Its other changes stand.]\n",
		len(e.setAside), strings.Join(moves, ", "))
}

func (e exit) undoneNote() string {
	if len(e.undone) == 0 {
		return ""
	}
	return fmt.Sprintf("[Only an approved call may change what git executes, so the change to %d file(s) was undone: %.200q. "+
		"What the call left there is beside each, as NAME%s. Its other changes stand.]\n",
		len(e.undone), e.undone[:min(len(e.undone), maxNamed)], workspace.AsideSuffix)
}
