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
	// Text is its bounded output, followed by its exit status.
	Text   string
	Failed bool
	// WriteRefused is set when it failed and seems to have met a read-only file system.
	WriteRefused bool
}

var readOnlyMessage = regexp.MustCompile(`(?i)read-only file ?system|\bEROFS\b|readonly database`)

// Run runs the program until it exits or the timeout passes. An error means that it did not start, or that ctx ended.
func (p Program) Run(ctx context.Context, box *sandbox.Sandbox, regions []workspace.Region, timeout time.Duration) (Outcome, error) {
	if strings.ContainsRune(p.script, 0) {
		// Bash would drop it, and so run other words than those that were judged.
		return Outcome{}, errors.New("the script holds a NUL character; write it as an escape such as \\0")
	}
	limited, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var output headAndTail
	status, err := box.Run(limited, sandbox.Command{Argv: p.argv, Script: p.script, Regions: regions, Output: &output})
	ending := fmt.Sprintf("[Exit status %d.]", status)
	switch {
	case errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil:
		ending = fmt.Sprintf("[Killed after its timeout of %s. Raise timeout_seconds if it needs longer.]", timeout)
	case err != nil:
		return Outcome{}, err
	}
	text := output.String()
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	failed := err != nil || status != 0
	return Outcome{Text: text + ending, Failed: failed, WriteRefused: failed && readOnlyMessage.MatchString(text)}, nil
}
