package toolboxrpc

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// Links returns those of the directories, and of the matches of the globs, that lead elsewhere in the workspace.
func (c *Client) Links(ctx context.Context, dirs []string, globs workspace.Globs) (links []workspace.Link, err error) {
	if len(dirs)+len(globs) == 0 {
		return nil, nil
	}
	_, err = c.request(ctx, wire.Request{Op: wire.Links, Dirs: dirs, Hidden: globs}, func(reply wire.Reply) error {
		links = append(links, workspace.Link{Name: string(reply.Path), Target: string(reply.Data)})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("following the policy's paths: %w", err)
	}
	return links, nil
}

// SteersGit reports whether writing a resolved path would change what git executes, as with an included
// configuration file or a hook in the work tree.
func (c *Client) SteersGit(ctx context.Context, name string) (bool, error) {
	reply, err := c.request(ctx, wire.Request{Op: wire.SteersGit, Path: []byte(name)}, nil)
	if err != nil {
		return false, fmt.Errorf("looking for git's files: %w", err)
	}
	return reply.SteersGit, nil
}
