// Package process implements the tools that run a program in a sandbox.
package process

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/sandbox"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// Program is a script with the interpreter that runs it.
type Program struct {
	argv   []string
	script string
}

// Bash returns the program that runs command.
func Bash(command string) Program {
	return Program{argv: []string{"bash", sandbox.ScriptPath}, script: command}
}

// Python returns the program that runs code. It goes through -c so that imports start at the
// working directory, not at the script's.
func Python(code string) Program {
	const launcher = `__file__ = "` + sandbox.ScriptPath + `"; exec(compile(open(__file__, "rb").read(), __file__, "exec"))`
	return Program{argv: []string{"python3", "-c", launcher}, script: code}
}

// Outcome is how a program ended.
type Outcome struct {
	// Text is what the model reads.
	Text   string
	Failed bool
	// WriteRefused is set when it failed and seems to have met a read-only file system.
	WriteRefused bool
	// DepsPatch is the JSON object, if any, that a custom tool left.
	DepsPatch []byte
}

// Limits confine a process.
type Limits struct {
	Regions []workspace.Region
	Hidden  []string
	Timeout time.Duration
	// Approved selects the home of approved calls.
	Approved bool
}

var readOnlyMessage = regexp.MustCompile(`(?i)read-only file ?system|\bEROFS\b|readonly database`)

// Run runs the program until it exits or the timeout passes. An error means that it did not start, or that ctx ended.
func (p Program) Run(ctx context.Context, box *sandbox.Sandbox, limits Limits) (Outcome, error) {
	cmd, err := p.command()
	if err != nil {
		return Outcome{}, err
	}
	output := headAndTail{keep: 15 << 10, advice: " To see them, send the output to a file in /tmp and print parts of that."}
	cmd.Output = &output
	end, err := limits.run(ctx, box, cmd)
	if err != nil {
		return Outcome{}, err
	}
	return end.outcome(output.lines(), " Raise timeout_seconds if it needs longer."), nil
}

func (p Program) command() (sandbox.Command, error) {
	if strings.ContainsRune(p.script, 0) {
		// Bash would drop it, and so run other words than those that were judged.
		return sandbox.Command{}, errors.New("the script holds a NUL character; write it as an escape such as \\0")
	}
	return sandbox.Command{Argv: p.argv, Script: p.script}, nil
}

func (l Limits) confine(cmd sandbox.Command) sandbox.Command {
	cmd.Regions, cmd.Hidden, cmd.Approved = l.Regions, l.Hidden, l.Approved
	return cmd
}

// ending is how a process ended: with a status, or killed after a timeout.
type ending struct {
	status   int
	timedOut bool
	timeout  time.Duration
}

func (l Limits) run(ctx context.Context, box *sandbox.Sandbox, cmd sandbox.Command) (ending, error) {
	limited, cancel := context.WithTimeout(ctx, l.Timeout)
	defer cancel()
	status, err := box.Run(limited, l.confine(cmd))
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		return ending{timedOut: true, timeout: l.Timeout}, nil
	}
	return ending{status: status}, err
}

func (e ending) failed() bool { return e.timedOut || e.status != 0 }

// outcome follows the output with a note on the ending.
func (e ending) outcome(output, timeoutAdvice string) Outcome {
	note := fmt.Sprintf("[Exit status %d.]", e.status)
	if e.timedOut {
		note = fmt.Sprintf("[Killed after its timeout of %s.%s]", e.timeout, timeoutAdvice)
	}
	return Outcome{Text: output + note, Failed: e.failed(), WriteRefused: e.failed() && readOnlyMessage.MatchString(output)}
}
