// Package repository checks a git repository out as a run's workspace, and later makes a patch of what
// the run has changed. Git runs in the sandbox of a toolbox of its own, so the tools' image needs no
// git, and nothing that a tool leaves in .git has a say in the patch.
package repository

import (
	"context"
	_ "embed"
	"errors"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

//go:embed git.sh
var script string

const cloneTimeout = time.Hour

// Repository is a run's repository.
type Repository struct {
	// Toolbox has podlayout.GitTree and podlayout.GitBase in its workspace.
	Toolbox *toolboxrpc.Client
	// Mounts are the clean paths at which volumes are mounted in the run's workspace.
	Mounts []string
}

// run runs a function of a script, which may write to GitBase and wherever call says. Of call.Program it takes the input.
func (r Repository) run(ctx context.Context, script string, call toolboxrpc.Call, timeout time.Duration, function string, args ...string) (string, error) {
	call.Tool = "git"
	call.Regions = append([]workspace.Region{{Path: podlayout.GitBase, Access: workspace.Writable}}, call.Regions...)
	program := &toolboxrpc.Program{Command: append([]string{"bash", "-c", script, "git.sh", function}, args...), Timeout: timeout}
	if call.Program != nil {
		program.Input = call.Program.Input
	}
	call.Program = program
	result, err := r.Toolbox.Call(ctx, call, nil)
	if err == nil && result.IsError {
		said, _, _ := strings.Cut(result.Text, "[Exit status")
		err = errors.New(strings.Join(strings.Fields(said), " "))
	}
	return strings.TrimSpace(result.Text), err
}
