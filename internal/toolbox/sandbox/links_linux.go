package sandbox

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// hiddenLinks returns the matches of globs that are symlinks or lie behind one, and the historyLinks. It searches each
// time, as a process that is still running, or someone else on a shared volume, may have made a link.
func (s *Sandbox) hiddenLinks(ctx context.Context, dirs []string, globs workspace.Globs) ([]workspace.Link, error) {
	top, err := s.root.Open(".")
	if err != nil {
		return nil, fmt.Errorf("opening the workspace: %w", err)
	}
	defer func() { _ = top.Close() }()
	h := hiddenSearch{root: s.root, top: top, cache: s.searches}
	if err := h.run(ctx, globs); err != nil {
		return nil, err
	}
	f := ruleSearch{root: s.root, top: top, cache: s.searches}
	var patterns []string
	for _, dir := range dirs {
		if pattern := workspace.SearchPattern(dir); pattern != "" {
			patterns = append(patterns, pattern)
		}
	}
	// A directory that cannot be searched is skipped, as it is in the search for hidden globs.
	if err := f.run(ctx, patterns); err != nil && !errors.Is(err, f.err) {
		return nil, err
	}
	for _, found := range f.matches {
		if found.link != "" && !workspace.Within(found.path, "..") {
			h.linked = append(h.linked, workspace.Link{Name: found.name, Target: found.path})
		}
	}
	histories, err := s.historyLinks(ctx, top, dirs, globs, append(searchedDirs(h.seen), searchedDirs(f.seen)...))
	if err != nil {
		return nil, err
	}
	return slices.Concat(h.linked, histories), nil
}
