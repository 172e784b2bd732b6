package sandbox

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

var MountPoints = &mountPoints

// Findings describes all that the searches for these globs find, and counts the directories that they come to.
func (s *Sandbox) Findings(cache *searchcache.Cache, globs workspace.Globs) (found []string, dirs int, err error) {
	top, err := s.root.Open(".")
	if err != nil {
		return nil, 0, err
	}
	defer func() { _ = top.Close() }()
	var patterns []string
	for _, glob := range globs {
		patterns = append(patterns, glob.Pattern)
	}
	hidden := hiddenSearch{root: s.root, top: top, cache: cache, tree: &region.Node{Path: "."}}
	links := hiddenSearch{root: s.root, top: top, cache: cache}
	rules := ruleSearch{root: s.root, top: top, cache: cache}
	ctx := context.Background()
	err = errors.Join(hidden.run(ctx, globs), links.run(ctx, globs), rules.run(ctx, patterns))

	hidden.tree.Any(func(r *region.Node) bool {
		found = append(found, fmt.Sprintln("region", r.Path, r.Own, r.Pinned))
		return false
	})
	slices.Sort(found)
	found = append(found, fmt.Sprint(links.linked), fmt.Sprint(rules.matches), fmt.Sprint(rules.catchAll), fmt.Sprint(rules.unreadable))
	for _, seen := range []map[visit]bool{hidden.seen, rules.seen} {
		repositories := map[string]bool{}
		for _, dir := range searchedDirs(seen) {
			if _, err := s.root.Lstat(dir + "/.git"); err == nil {
				repositories[dir] = true
			}
		}
		found = append(found, fmt.Sprint(slices.Sorted(maps.Keys(repositories))))
	}
	return found, len(hidden.seen) + len(rules.seen), err
}
