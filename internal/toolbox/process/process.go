// Package process implements the tools that run a program in a sandbox.
package process

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"regexp"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/runaway"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// Program is a script with the interpreter that runs it.
type Program struct {
	argv   []string
	script string
}

// Command returns the program that runs command in the shell.
func (i Interpreters) Command(command string) Program {
	return Program{argv: []string{i.Shell, sandbox.ScriptPath}, script: i.preamble + command}
}

// Code returns the program that runs code in Python. It goes through -c so that imports start at the
// working directory, not at the script's.
func (i Interpreters) Code(code string) Program {
	const launcher = `__file__ = __import__("sys").argv.pop(); exec(compile(open(__file__, "rb").read(), __file__, "exec"))`
	return Program{argv: []string{i.Python, "-c", launcher, sandbox.ScriptPath}, script: code}
}

// Outcome is how a program ended.
type Outcome struct {
	// Text is what the model reads.
	Text string
	// Whole is the output, up to MaxWhole bytes, if Text has only a part of it.
	Whole  string
	Failed bool
	// WriteRefused is set when it failed and seems to have met a read-only file system.
	WriteRefused bool
	// DepsPatch is the JSON object, if any, that a custom tool left.
	DepsPatch []byte
}

// Limits confine a process.
type Limits struct {
	Regions []workspace.Region
	Hidden  workspace.Globs
	Rules   *workspace.Rules
	Timeout time.Duration
	// Approved selects the home of approved calls.
	Approved bool
	// BesideGit is that of sandbox.Command.
	BesideGit []workspace.Written
	// GuardGit, Env, Proxy and CABundle are those of sandbox.Command.
	GuardGit bool
	Env      map[string]string
	Proxy    func(net.Conn)
	CABundle string
	Watch    runaway.Watch
}

// Run runs the program until it exits or the timeout passes. An error means that it did not start, or that ctx ended.
func (p Program) Run(ctx context.Context, box *sandbox.Sandbox, limits Limits) (Outcome, error) {
	cmd, err := p.command()
	if err != nil {
		return Outcome{}, err
	}
	output := headAndTail{keep: wire.MaxWhole / 2}
	frames := lastFrames{out: &output}
	cmd.Output = &frames
	end, err := limits.run(ctx, box, cmd)
	if err != nil {
		return Outcome{}, err
	}
	frames.flush()
	outcome := end.outcome(endLine(output.shown(shownOutput))+frames.note(), " Raise timeout_seconds if it needs longer.")
	if output.exceeds(shownOutput) {
		outcome.Whole = output.within(wire.MaxWhole)
	}
	return outcome, nil
}

func (p Program) command() (sandbox.Command, error) {
	if p.argv[0] == "" {
		return sandbox.Command{}, errors.New("the toolbox image has no interpreter for this tool")
	}
	if strings.ContainsRune(p.script, 0) {
		// Bash would drop it, and so run other words than those that were judged.
		return sandbox.Command{}, errors.New("the script holds a NUL character; write it as an escape such as \\0")
	}
	return sandbox.Command{Argv: p.argv, Script: p.script}, nil
}

func (l Limits) confine(cmd sandbox.Command) sandbox.Command {
	cmd.Regions, cmd.Hidden, cmd.Approved, cmd.GuardGit = l.Regions, l.Hidden, l.Approved, l.GuardGit
	cmd.BesideGit, cmd.Rules = l.BesideGit, l.Rules
	// A tool's process is one or the other. The scripts that clone and make patches are neither, and need git as it is.
	cmd.WrapGit = l.Approved || l.GuardGit
	env := map[string]string{}
	maps.Copy(env, l.Env)
	maps.Copy(env, cmd.Env)
	cmd.Env = env
	return cmd
}

// ending is how a process ended: with a status, killed after a timeout, or stopped as a runaway.
type ending struct {
	status   int
	timedOut bool
	timeout  time.Duration
	stop     runaway.Stop
	// notes say where the sandbox granted less than the policy.
	notes string
	// undone are the paths at which a change to what git executes was undone.
	undone []string
	// setAside are the new files that the policy does not let the process write.
	setAside []sandbox.Move
	// writeRefusal matches what programs print when the sandbox refuses a write.
	writeRefusal *regexp.Regexp
}

func (l Limits) run(ctx context.Context, box *sandbox.Sandbox, cmd sandbox.Command) (ending, error) {
	limited, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	limited, abort := context.WithCancelCause(limited)
	defer abort(nil)

	end := ending{writeRefusal: box.WriteRefusal()}
	var err error
	cmd = l.confine(cmd)
	cmd.Proxy, cmd.CABundle = l.Proxy, l.CABundle
	cmd.Note = func(note string) { end.notes += "[" + note + "]\n" }
	cmd.Undone = func(paths []string) { end.undone = paths }
	cmd.SetAside = func(moves []sandbox.Move) { end.setAside = moves }
	cmd.Output = &meter{Writer: cmd.Output, abort: abort}
	if cmd.Errors != nil {
		cmd.Errors = &meter{Writer: cmd.Errors, abort: abort}
	}
	end.stop = l.Watch.Run(limited, func(ctx context.Context) { end.status, err = box.Run(ctx, cmd) })
	switch {
	case ctx.Err() != nil:
		return ending{}, ctx.Err()
	case end.stop != "":
		return end, nil
	case errors.Is(err, context.DeadlineExceeded):
		end.timedOut, end.timeout = true, l.Timeout
		return end, nil
	}
	return end, err
}

func (e ending) failed() bool {
	return e.timedOut || e.stop != "" || e.status != 0 || len(e.undone)+len(e.setAside) > 0
}

// outcome follows the output with a note on the ending.
func (e ending) outcome(output, timeoutAdvice string) Outcome {
	note := fmt.Sprintf("[Exit status %d.]", e.status)
	switch {
	case e.stop != "":
		note = "[" + string(e.stop) + "]"
	case e.timedOut:
		note = fmt.Sprintf("[Killed after its timeout of %s.%s]", e.timeout, timeoutAdvice)
	}
	refused := len(e.undone)+len(e.setAside) > 0 || e.writeRefusal.MatchString(output)
	if !e.failed() {
		if refused { // A later command has hidden the failure.
			output += e.notes
		}
		return Outcome{Text: output + note}
	}
	return Outcome{Text: output + e.notes + e.undoneNote() + e.setAsideNote() + note, Failed: true, WriteRefused: refused}
}

func (e ending) setAsideNote() string {
	const maxNamed = 8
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

func (e ending) undoneNote() string {
	const maxNamed = 8
	if len(e.undone) == 0 {
		return ""
	}
	return fmt.Sprintf("[Only an approved call may change what git executes, so the change to %d file(s) was undone: %.200q. "+
		"What the call left there is beside each, as NAME%s. Its other changes stand.]\n",
		len(e.undone), e.undone[:min(len(e.undone), maxNamed)], workspace.AsideSuffix)
}
