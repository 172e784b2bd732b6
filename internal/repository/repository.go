// Package repository checks a git repository out as a run's workspace, and later makes a patch of what
// the run has changed. Git runs in the sandbox of a toolbox of its own, so the tools' image needs no
// git, and nothing that a tool leaves in .git has a say in the patch.
package repository

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/podlayout"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/workspace"
)

//go:embed git.sh
var script string

const (
	patchFile = podlayout.GitBase + "/changes.patch"

	cloneTimeout = time.Hour
	patchTimeout = 5 * time.Minute
)

// Repository is a run's repository.
type Repository struct {
	// Toolbox has podlayout.GitTree and podlayout.GitBase in its workspace.
	Toolbox *toolbox.Client
	// Mounts are the clean paths at which volumes are mounted in the run's workspace.
	Mounts []string
}

// Mark notes what the workspace holds now. A file that is still the same at the end is no part of the patch.
func (r Repository) Mark(ctx context.Context) error {
	if _, err := r.git(ctx, toolbox.Call{}, patchTimeout, "mark", r.Mounts...); err != nil {
		return fmt.Errorf("noting the state of the repository: %w", err)
	}
	return nil
}

// Patch makes a patch that applies to the commit that was cloned, and returns its entry in Toolbox.
// It leaves out those of the clean paths in outputs that the commit does not have.
func (r Repository) Patch(ctx context.Context, outputs []string) (toolbox.Entry, error) {
	outputs = slices.DeleteFunc(slices.Clone(outputs), func(path string) bool { return path == "." })
	if _, err := r.git(ctx, toolbox.Call{}, patchTimeout, "patch", slices.Concat(r.Mounts, outputs)...); err != nil {
		return toolbox.Entry{}, fmt.Errorf("making the patch: %w", err)
	}
	entries, err := r.Toolbox.Manifest(ctx, []string{patchFile})
	if err != nil || len(entries) != 1 {
		return toolbox.Entry{}, errors.Join(errors.New("the patch cannot be found"), err)
	}
	return entries[0], nil
}

// git runs a function of the script, which may write to GitBase and wherever call says.
func (r Repository) git(ctx context.Context, call toolbox.Call, timeout time.Duration, function string, args ...string) (string, error) {
	return r.run(ctx, script, call, timeout, function, args...)
}

// run is git for any script.
func (r Repository) run(ctx context.Context, script string, call toolbox.Call, timeout time.Duration, function string, args ...string) (string, error) {
	call.Tool = "git"
	call.Regions = append([]workspace.Region{{Path: podlayout.GitBase, Access: workspace.Writable}}, call.Regions...)
	call.Program = &toolbox.Program{Command: append([]string{"bash", "-c", script, "git.sh", function}, args...), Timeout: timeout}
	result, err := r.Toolbox.Call(ctx, call, nil)
	if err == nil && result.IsError {
		said, _, _ := strings.Cut(result.Text, "[Exit status")
		err = errors.New(strings.Join(strings.Fields(said), " "))
	}
	return strings.TrimSpace(result.Text), err
}
