// Package repository checks out a git repository as a run's workspace, and later makes a patch of what the run has changed.
// Git runs in a separate toolbox container. The tools' image therefore needs no git, and no configuration or hook that a
// tool leaves in .git can affect the patch.
package repository

import (
	"context"
	"errors"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

const cloneTimeout = time.Hour

// Repository is a run's repository.
type Repository struct {
	// Toolbox has podlayout.GitTree and podlayout.GitBase in its workspace.
	Toolbox *toolboxrpc.Client
	// Mounts are the clean paths at which volumes are mounted in the run's workspace.
	Mounts []string
}

// run calls one function of a shell script in the git toolbox, and returns what it prints. The function may write to GitBase
// and to the regions of call. Of call.Program, only Input is used.
func (r Repository) run(ctx context.Context, script string, call toolboxrpc.Call, timeout time.Duration, function string, args ...string) (string, error) {
	call.Tool = "git"
	call.Regions = append([]workspace.Region{{Path: podlayout.GitBase, Access: workspace.Writable}}, call.Regions...)
	program := &toolboxrpc.Program{Command: append([]string{"bash", "-c", script, "bash", function}, args...), Timeout: timeout}
	if call.Program != nil {
		program.Input = call.Program.Input
	}
	call.Program = program
	result, err := r.Toolbox.Call(ctx, call, nil)
	if err == nil && result.IsError {
		output, _, _ := strings.Cut(result.Text, "[Exit status")
		err = errors.New(strings.Join(strings.Fields(output), " "))
	}
	return strings.TrimSpace(result.Text), err
}
