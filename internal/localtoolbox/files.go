package localtoolbox

import (
	"context"
	"fmt"
	"os"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox"
)

// Files lets a gate look at a directory as a toolbox would, without starting one. It implements policy.Files.
type Files struct {
	ctx     context.Context
	root    *os.Root
	sandbox *sandbox.Sandbox
	// links has the answers of Links, by its arguments. Finding the matches of a glob walks the whole directory.
	links map[string][]workspace.Link
}

// OpenFiles opens a directory until ctx ends. The caller closes it.
func OpenFiles(ctx context.Context, dir string) (*Files, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, fmt.Errorf("opening the workspace: %w", err)
	}
	// The sandbox starts no process, so it needs no scratch directory.
	return &Files{ctx: ctx, root: root, sandbox: sandbox.New(root, "", sandbox.Config{}), links: map[string][]workspace.Link{}}, nil
}

// Close closes the directory.
func (f *Files) Close() error {
	f.sandbox.Close()
	return f.root.Close()
}

// Resolve follows the links in a path.
func (f *Files) Resolve(path string, anyForm bool) (rel string, inside bool, err error) {
	resolve := nofollow.Resolve
	if anyForm {
		resolve = nofollow.ResolveAnyForm
	}
	rel = resolve(f.root, path)
	return rel, !workspace.Within(rel, ".."), nil
}

// ConfiguresGit reports whether a file decides what git executes.
func (f *Files) ConfiguresGit(path string) (bool, error) { return f.sandbox.ConfiguresGit(path), nil }

// Links returns the symbolic links among these directories and the matches of these globs.
func (f *Files) Links(dirs []string, globs workspace.Globs) ([]workspace.Link, error) {
	key := fmt.Sprintf("%q %q", dirs, globs)
	if links, known := f.links[key]; known {
		return links, nil
	}
	links, err := f.sandbox.Links(f.ctx, dirs, globs)
	if err == nil {
		f.links[key] = links
	}
	return links, err
}
