package toolboxrpc

import (
	"context"
	"fmt"
	"path"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Resolved is a path whose ".." and symlinks have been followed.
type Resolved struct {
	// Path is clean and relative to the workspace. It starts with ".." unless Inside is set.
	Path   string
	Inside bool
}

// Resolve follows the ".." and symlinks of name, which need not exist. A name that cannot be
// followed to its end, such as a loop of links, is not an error: it gives a Path that no tool opens.
func (c *Client) Resolve(ctx context.Context, name string) (Resolved, error) {
	return c.resolve(ctx, name, false)
}

// ResolveAnyForm is like Resolve, but also finds a name that is stored in another Unicode form. File tools use it.
func (c *Client) ResolveAnyForm(ctx context.Context, name string) (Resolved, error) {
	return c.resolve(ctx, name, true)
}

func (c *Client) resolve(ctx context.Context, name string, anyForm bool) (Resolved, error) {
	reply, err := c.request(ctx, Request{Op: OpResolve, Path: []byte(name), AnyForm: anyForm}, nil)
	if err != nil {
		return Resolved{}, fmt.Errorf("resolving %q: %w", name, err)
	}
	resolved := string(reply.Path)
	return Resolved{Path: resolved, Inside: isLocal(resolved)}, nil
}

// isLocal reports whether name is clean, relative and stays in the workspace.
func isLocal(name string) bool {
	return name == path.Clean(name) && !path.IsAbs(name) && !strings.HasPrefix(name+"/", "../")
}

// Links returns the directories in dirs, and the matches of globs, that symlinks lead to another place in the workspace.
func (c *Client) Links(ctx context.Context, dirs []string, globs workspace.Globs) (links []workspace.Link, err error) {
	if len(dirs)+len(globs) == 0 {
		return nil, nil
	}
	_, err = c.request(ctx, Request{Op: OpLinks, Dirs: dirs, Globs: globs}, func(reply Reply) error {
		links = append(links, workspace.Link{Name: string(reply.Path), Target: string(reply.Data)})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("following the policy's paths: %w", err)
	}
	return links, nil
}

// ConfiguresGit reports whether writing a resolved path would change what git executes, as with an included
// configuration file or a hook in the work tree.
func (c *Client) ConfiguresGit(ctx context.Context, name string) (bool, error) {
	reply, err := c.request(ctx, Request{Op: OpConfiguresGit, Path: []byte(name)}, nil)
	if err != nil {
		return false, fmt.Errorf("looking for git's files: %w", err)
	}
	return reply.ConfiguresGit, nil
}
