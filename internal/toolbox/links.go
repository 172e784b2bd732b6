package toolbox

import (
	"context"
	"fmt"

	"gatehouse.dev/gatehouse/internal/toolbox/wire"
	"gatehouse.dev/gatehouse/internal/workspace"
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

func (s *Server) links(ctx context.Context, req wire.Request, send replier) error {
	links, err := s.sandbox.Links(ctx, req.Dirs, req.Hidden)
	if err != nil {
		return err
	}
	for _, link := range links {
		if err := send(wire.Reply{Path: []byte(link.Name), Data: []byte(link.Target)}); err != nil {
			return err
		}
	}
	return nil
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
