package repository

import (
	"context"
	_ "embed"
	"io"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/podlayout"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

//go:embed apply.sh
var applyScript string

const earlierPatchFile = podlayout.GitBase + "/earlier.patch"

// Applied is what became of an earlier run's patch.
type Applied struct {
	// Changed are the files that were written. Deleted are those that the caller must remove.
	Changed, Deleted []string
	// Conflicts are the files whose change does not apply, and that stay as the checkout has them.
	Conflicts []string
}

// Contains reports whether the history of a fresh checkout has a commit.
func (r Repository) Contains(ctx context.Context, commit string) (bool, error) {
	if !commitID.MatchString(commit) {
		return false, nil
	}
	answer, err := r.runApply(ctx, nil, "contains", commit)
	return len(answer) > 0, err
}

// Discard removes the files of a fresh checkout, so that another clone can follow.
func (r Repository) Discard(ctx context.Context) error {
	_, err := r.runApply(ctx, nil, "discard")
	return err
}

// LoadPatch stores an earlier run's patch where no tool can reach it, for PatchPaths and Apply.
func (r Repository) LoadPatch(ctx context.Context, patch io.Reader) error {
	files := toolboxrpc.Restorer{Client: r.Toolbox}
	if err := files.Put(ctx, toolboxrpc.Entry{Path: earlierPatchFile, Mode: 0o644}, patch); err != nil {
		return err
	}
	return files.Flush(ctx)
}

// PatchPaths returns the paths that the loaded patch changes.
func (r Repository) PatchPaths(ctx context.Context) ([]string, error) {
	return r.runApply(ctx, nil, "paths")
}

// Apply writes the loaded patch's files to the workspace, as changes that are not committed. It can be repeated.
func (r Repository) Apply(ctx context.Context) (Applied, error) {
	fields, err := r.runApply(ctx, nil, "apply")
	found := groupByKind(fields)
	return Applied{Changed: found["changed"], Deleted: found["deleted"], Conflicts: found["conflict"]}, err
}

// Untracked returns a test for whether one of names can be no part of a commit: git ignores it, or it is in one of the
// outputs that the checkout lacks.
func (r Repository) Untracked(ctx context.Context, names, outputs []string) (func(name string) bool, error) {
	survey, err := r.Survey(ctx, outputs)
	if err != nil {
		return nil, err
	}
	found, err := r.runApply(ctx, []byte(strings.Join(names, "\x00")+"\x00"), "ignored")
	ignored, absent := setOf(found), setOf(survey.outputs)
	return func(name string) bool {
		for step := range workspace.PathAndParents(name) {
			if absent[step] {
				return true
			}
		}
		return ignored[name]
	}, err
}

func (r Repository) runApply(ctx context.Context, input []byte, function string, args ...string) ([]string, error) {
	call := toolboxrpc.Call{Program: &toolboxrpc.Program{Input: input}, Regions: []workspace.Region{{Path: podlayout.GitTree, Access: workspace.Writable}}}
	if _, err := r.run(ctx, applyScript, call, patchTimeout, function, args...); err != nil {
		return nil, err
	}
	return r.readAnswer(ctx, answerFile)
}
