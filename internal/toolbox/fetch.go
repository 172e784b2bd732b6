package toolbox

import (
	"cmp"
	"context"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
)

func (s *Server) fetchSmall(ctx context.Context, names [][]byte, send replier) error {
	reader := s.files.NewSmallReader(wire.MaxSmall)
	defer reader.Close()
	for _, name := range names {
		content, err := reader.Read(string(name))
		reply := wire.Reply{Data: content}
		if err != nil {
			reply.IsError, reply.Text = true, err.Error()
		}
		if err := cmp.Or(ctx.Err(), send(reply)); err != nil {
			return err
		}
	}
	return nil
}
