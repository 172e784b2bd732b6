// Package gitpush tells an approver where a git push goes, and which commits it sends.
//
// It asks git in the sandbox, with a read-only workspace, the policy's hidden paths and no network. It uses only
// subcommands that run no hook, and that no alias can replace.
package gitpush

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxPushes = 3
	maxLine   = 300
	// timeout bounds one run of git.
	timeout = 5 * time.Second

	// script runs the image's git, and prints its first argument after git's output if git succeeds. Git's errors
	// are dropped, as they can quote a file.
	script = `end=$1; shift; export PATH=/usr/local/bin:/usr/bin:/bin GIT_NO_LAZY_FETCH=1 GIT_ALLOW_PROTOCOL=none
git --no-pager --no-replace-objects -c core.fsmonitor=false "$@" 2>/dev/null && echo "$end"`
)

// Describe returns lines about each git push in a shell command. approved is the call that would run the command.
// An error means that the toolbox is gone or ctx has ended.
func Describe(ctx context.Context, toolbox *toolboxrpc.Client, approved toolboxrpc.Call, command string) (lines []string, err error) {
	lines = describe(command, func(args ...string) (string, bool) {
		if err != nil {
			return "", false
		}
		end := rand.Text()
		call := readOnly(approved)
		call.Program = &toolboxrpc.Program{Command: append([]string{"/bin/sh", "-c", script, "sh", end}, args...), Timeout: timeout}
		var result toolboxrpc.Result
		result, err = toolbox.Call(ctx, call, nil)
		output, _, succeeded := strings.Cut(result.Text, end)
		if !succeeded {
			return "", false
		}
		return strings.TrimSpace(output), true
	})
	return lines, err
}

// readOnly returns a call that sees what the approved call would see, git's settings in its home included, and
// that can write nowhere in the workspace.
func readOnly(approved toolboxrpc.Call) toolboxrpc.Call {
	call := toolboxrpc.Call{Tool: "git", Regions: slices.Clone(approved.Regions), Hidden: approved.Hidden, Approved: approved.Approved}
	for i := range call.Regions {
		if call.Regions[i].Access == workspace.Writable {
			call.Regions[i].Access = workspace.ReadOnly
		}
	}
	if approved.Rules != nil {
		call.Rules = new(*approved.Rules)
		call.Rules.Writable = workspace.AllIf(false)
	}
	return call
}

// git runs git, and returns its output if it succeeds.
type git func(args ...string) (output string, ok bool)

func describe(command string, run git) (lines []string) {
	if !strings.Contains(command, "git") {
		return nil
	}
	commands, found := shell.Analyze(command).Commands, 0
	for i := range commands {
		p, isPush := parse(&commands[i])
		if !isPush {
			continue
		}
		found++
		if found > maxPushes {
			return append(lines, "The command has more pushes, which are not described.")
		}
		if p.unknown != "" {
			lines = append(lines, fmt.Sprintf("The remote and the commits of a push cannot be known: %s.", text.Line(p.unknown, maxLine)))
			continue
		}
		lines = append(lines, p.describe(func(args ...string) (string, bool) { return run(slices.Concat(p.directories, args)...) })...)
		if strings.TrimSpace(command) != commands[i].Source {
			lines = append(lines, "That is as things stand now. The rest of the command may add commits or change the remote.")
		}
	}
	return lines
}
