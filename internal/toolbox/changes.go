package toolbox

import (
	"context"
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc/wire"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
)

// maxLeftOut bounds the caches, and the ignored paths, that are listed.
const maxLeftOut = 10_000

func (s *Server) changes(ctx context.Context, req wire.Request, send replier) (wire.Reply, error) {
	compare := files.Comparison{Baseline: s.baseline, Skip: req.Skip, Gitignore: req.Gitignore, Evicted: s.watch.Storage.Removed}
	for _, name := range req.Paths {
		compare.Tracked = append(compare.Tracked, string(name))
	}
	// A flood of new files must not crowd out the edits and deletions that the walk comes to later.
	counts := map[workspace.Change]int{}
	marked, err := s.files.Changes(ctx, compare, func(kind workspace.Change, e files.Entry) error {
		counts[kind]++
		reply := wire.Reply{Path: []byte(e.Path), Change: kind}
		switch {
		case kind == workspace.Created && counts[kind] == wire.MaxEntries+1:
			reply.Change, reply.Text = workspace.Unreadable, fmt.Sprintf(
				"%q and the new files after it: there are more than %d; pack them into an archive", e.Path, wire.MaxEntries)
		case kind == workspace.Created && counts[kind] > wire.MaxEntries:
			return nil
		case slices.Contains([]workspace.Change{workspace.Ignored, workspace.Cache}, kind) && counts[kind] > maxLeftOut:
			return nil
		case e.Err != nil:
			reply.Text = e.Err.Error()
		case kind == workspace.Created, kind == workspace.Modified:
			reply = describe(e)
			reply.Change = kind
		}
		return send(reply)
	})
	return wire.Reply{Unmarked: !marked}, err
}
