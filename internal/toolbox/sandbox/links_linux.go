package sandbox

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// hiddenLinks returns the matches of globs that are symbolic links or lie behind one, and the historyLinks.
// Only processes make links, so the workspace is searched again only after one has run. It remembers
// several answers, as each policy in Audit asks with places of its own.
func (s *Sandbox) hiddenLinks(ctx context.Context, dirs []string, globs workspace.Globs) ([]workspace.Link, error) {
	ended := s.ended.Load()
	var current []knownLinks
	for _, known := range *cmp.Or(s.links.Load(), new([]knownLinks)) {
		if known.ended != ended {
			continue
		}
		if slices.Equal(known.dirs, dirs) && reflect.DeepEqual(known.globs, globs) {
			return known.links, nil
		}
		current = append(current, known)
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
	f := finder{root: s.root, top: top}
	var patterns []string
	for _, dir := range dirs {
		if pattern := workspace.SearchPattern(dir); pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	// As for hidden globs, a directory that cannot be searched has no links to tell of.
	if err := f.run(ctx, patterns); err != nil && !errors.Is(err, f.err) {
		return nil, err
	}
	for _, found := range f.matches {
		if found.link != "" && !workspace.Within(found.path, "..") {
			h.linked = append(h.linked, workspace.Link{Name: found.name, Target: found.path})
		}
	}
	histories, err := s.historyLinks(ctx, top, dirs, globs, append(h.searched(), f.searched()...))
	if err != nil {
		return nil, err
	}
	links := slices.Concat(h.linked, histories)
	current = append(current, knownLinks{dirs: dirs, globs: globs, ended: ended, links: links})
	s.links.Store(&current)
	return links, nil
}
