package sandbox

import (
	"context"
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/internal/workspace"
)

// hiddenLinks returns the matches of globs that are symbolic links or lie behind one, and the historyLinks.
// Only processes make links, so the workspace is searched again only after one has run.
func (s *Sandbox) hiddenLinks(ctx context.Context, dirs, globs []string) ([]workspace.Link, error) {
	ended := s.ended.Load()
	if known := s.links.Load(); known != nil && known.ended == ended && slices.Equal(known.dirs, dirs) && slices.Equal(known.globs, globs) {
		return known.links, nil
	}
	top, err := s.root.Open(".")
	if err != nil {
		return nil, fmt.Errorf("opening the workspace: %w", err)
	}
	defer func() { _ = top.Close() }()
	h := hider{root: s.root, top: top}
	if err := h.run(ctx, globs); err != nil {
		return nil, err
	}
	histories, err := s.historyLinks(ctx, top, dirs, globs, h.searched())
	if err != nil {
		return nil, err
	}
	links := slices.Concat(h.linked, histories)
	s.links.Store(&knownLinks{dirs: dirs, globs: globs, ended: ended, links: links})
	return links, nil
}
