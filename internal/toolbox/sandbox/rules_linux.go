package sandbox

import (
	"context"
	"fmt"
	"maps"
	"path"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/nofollow"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// accessMap holds regions by their paths.
type accessMap map[string]workspace.Access

func newAccessMap(regions []workspace.Region) accessMap {
	m := accessMap{}
	for _, r := range regions {
		m[r.Path] = region.Stricter(m[r.Path], r.Access)
	}
	return m
}

func (m accessMap) at(name string) workspace.Access {
	for above := range workspace.PathAndParents(name) {
		if access, exists := m[above]; exists {
			return access
		}
	}
	return workspace.ReadOnly
}

func (m accessMap) regions() (regions []workspace.Region) {
	for _, name := range slices.Sorted(maps.Keys(m)) {
		regions = append(regions, workspace.Region{Path: name, Access: m[name]})
	}
	return regions
}

// applyRules returns cmd with a region for each match of its rules' globs whose access differs from its parent's.
func (s *Sandbox) applyRules(ctx context.Context, cmd Command) (Command, error) {
	if cmd.Rules == nil {
		return cmd, nil
	}
	top, err := s.root.Open(".")
	if err != nil {
		return cmd, fmt.Errorf("opening the workspace: %w", err)
	}
	defer func() { _ = top.Close() }()
	f := ruleSearch{root: s.root, top: top, cache: s.searches}
	if err := f.run(ctx, cmd.Rules.Globs); err != nil {
		return cmd, fmt.Errorf("applying the policy's globs: %w", err)
	}
	if cmd.Rules.MayHide() {
		cmd.searched = searchedDirs(f.seen)
	}

	access := newAccessMap(cmd.Regions)
	added := access.addMatches(&f, cmd.Rules)
	// A restriction on a symlink also applies to its target, whatever a glob allows for the files there.
	for name, restriction := range access {
		if restriction == workspace.Writable || added[name] {
			continue
		}
		target := nofollow.Resolve(s.root, name)
		if target == name {
			continue
		}
		for match := range added {
			if workspace.Within(match, target) {
				access[match] = region.Stricter(access[match], restriction)
			}
		}
	}
	for _, dir := range f.unreadable {
		// The directory may contain a match, and a process could change the mode that keeps the toolbox out.
		access[dir] = workspace.Hidden
	}
	merged, err := access.fitMountLimit(added)
	if len(merged) > 0 && cmd.Note != nil {
		cmd.Note(fmt.Sprintf("The policy's globs match too many files to treat each on its own, so less is writable in %.200q.", merged))
	}
	cmd.Regions = access.regions()
	return cmd, err
}

// addMatches adds the regions that the matches need. It returns the new regions, except those found through a symlink.
func (m accessMap) addMatches(f *ruleSearch, rules *workspace.Rules) (added map[string]bool) {
	wanted := accessMap{}
	for _, found := range f.matches {
		if access := rules.At(found.name); found.link == "" {
			wanted[found.name] = access
		} else if access != workspace.Writable {
			m[found.name] = region.Stricter(m[found.name], access) // a match through a symlink can only restrict
		}
	}
	for _, dir := range f.catchAll {
		// No new name may be written in this directory, which the kernel can enforce by making it read-only.
		if rules.At(dir) == workspace.Writable && !rules.Writable.Has(path.Join(dir, anyName)) {
			wanted[dir] = workspace.ReadOnly
		}
	}
	added = map[string]bool{}
	for _, r := range wanted.regions() {
		if own, exists := m[r.Path]; exists {
			m[r.Path] = region.Stricter(own, r.Access)
		} else if r.Access != m.at(r.Path) {
			m[r.Path], added[r.Path] = r.Access, true
		}
	}
	return added
}
