package toolbox

import (
	"context"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
)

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
