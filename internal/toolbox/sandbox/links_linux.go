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

// hiddenLinks returns the matches of globs that are symlinks or lie behind one, and the historyLinks. Only processes
// create symlinks, so the result is cached until a process ends. The cache has several entries, because each policy in
// Audit mode asks about its own paths.
func (s *Sandbox) hiddenLinks(ctx context.Context, dirs []string, globs workspace.Globs) ([]workspace.Link, error) {
	generation := s.generation.Load()
	var current []cachedLinks
	for _, known := range *cmp.Or(s.links.Load(), new([]cachedLinks)) {
		if known.generation != generation {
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
	links := slices.Concat(h.linked, histories)
	current = append(current, cachedLinks{dirs: dirs, globs: globs, generation: generation, links: links})
	s.links.Store(&current)
	return links, nil
}
