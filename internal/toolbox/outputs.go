package toolbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/files"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
)

// maxLeftOut limits how many caches, and how many ignored paths, are listed.
const maxLeftOut = 10_000

func (s *Server) changes(ctx context.Context, req toolboxrpc.Request, send sender) (toolboxrpc.Reply, error) {
	compare := files.Comparison{Baseline: s.baseline, Skip: req.Skip, Gitignore: req.Gitignore, Evicted: s.watch.Storage.Removed}
	for _, name := range req.Paths {
		compare.Tracked = append(compare.Tracked, string(name))
	}
	// A flood of new files must not crowd out the edits and deletions that the walk finds later.
	counts := map[workspace.Change]int{}
	hasBaseline, err := s.files.Changes(ctx, compare, func(kind workspace.Change, e files.Entry) error {
		counts[kind]++
		reply := toolboxrpc.Reply{Path: []byte(e.Path), Change: kind}
		switch {
		case kind == workspace.Created && counts[kind] == toolboxrpc.MaxEntries+1:
			reply.Change, reply.Text = workspace.Unreadable, fmt.Sprintf(
				"%q and the new files after it: there are more than %d; pack them into an archive", e.Path, toolboxrpc.MaxEntries)
		case kind == workspace.Created && counts[kind] > toolboxrpc.MaxEntries:
			return nil
		case slices.Contains([]workspace.Change{workspace.Ignored, workspace.Cache}, kind) && counts[kind] > maxLeftOut:
			return nil
		case e.Err != nil:
			reply.Text = e.Err.Error()
		case kind == workspace.Created, kind == workspace.Modified:
			reply = entryReply(e)
			reply.Change = kind
		}
		return send(reply)
	})
	return toolboxrpc.Reply{NoBaseline: !hasBaseline}, err
}

func (s *Server) manifest(ctx context.Context, name string, send sender) error {
	err := s.files.Walk(ctx, name, func(e files.Entry) error {
		reply := entryReply(e)
		if reply.Mode.Type()&^(fs.ModeDir|fs.ModeSymlink) != 0 {
			return nil
		}
		if e.Err != nil {
			reply.IsError, reply.Text = true, e.Err.Error()
		}
		return send(reply)
	})
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, nofollow.ErrNotDir) {
		return nil
	}
	return err
}

func entryReply(e files.Entry) toolboxrpc.Reply {
	return toolboxrpc.Reply{Path: []byte(e.Path), Mode: e.Info.Mode(), Size: e.Info.Size(), ModTime: e.Info.ModTime().Unix(), Data: []byte(e.Target)}
}

func (s *Server) fetchSmall(ctx context.Context, names [][]byte, send sender) error {
	reader, err := s.files.NewSmallReader(toolboxrpc.MaxSmall)
	if err != nil {
		return err
	}
	defer reader.Close()
	for _, name := range names {
		content, err := reader.Read(string(name))
		reply := toolboxrpc.Reply{Data: content}
		if err != nil {
			reply.IsError, reply.Text = true, err.Error()
		}
		if err := cmp.Or(ctx.Err(), send(reply)); err != nil {
			return err
		}
	}
	return nil
}
