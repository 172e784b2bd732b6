package invoke

import (
	"context"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
)

// Files lets a gate look at a toolbox's workspace, until ctx ends.
func Files(ctx context.Context, toolbox *toolboxrpc.Client) policy.Files { return files{ctx, toolbox} }

type files struct {
	ctx     context.Context
	toolbox *toolboxrpc.Client
}

func (f files) Resolve(path string, anyForm bool) (string, bool, error) {
	resolve := f.toolbox.Resolve
	if anyForm {
		resolve = f.toolbox.ResolveAnyForm
	}
	resolved, err := resolve(f.ctx, path)
	return resolved.Path, resolved.Inside, err
}

func (f files) ConfiguresGit(path string) (bool, error) { return f.toolbox.ConfiguresGit(f.ctx, path) }

func (f files) Links(dirs []string, globs workspace.Globs) ([]workspace.Link, error) {
	return f.toolbox.Links(f.ctx, dirs, globs)
}
