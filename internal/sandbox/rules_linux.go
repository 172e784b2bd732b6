package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/nofollow"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// maxMatchMounts bounds the mounts that the matches of rule globs take, with the directories above them.
const maxMatchMounts = 1000

// fileName matches the names that are files by convention: yarn.lock, CODEOWNERS, Dockerfile, .env, .npmrc.
var fileName = regexp.MustCompile(`^(.+\.[A-Za-z]\w+|[A-Z][A-Z_-]{3,}|[A-Z]\w*file|\.env|\.\w+(rc|ignore|config)|\.git(attributes|modules))$`)

// accessMap holds regions by their paths.
type accessMap map[string]workspace.Access

func newAccessMap(regions []workspace.Region) accessMap {
	m := accessMap{}
	for _, r := range regions {
		m[r.Path] = stricter(m[r.Path], r.Access)
	}
	return m
}

func (m accessMap) at(name string) workspace.Access {
	for above := range workspace.Lineage(name) {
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

// applyRules returns cmd with a region for each match of its rules' globs that needs one.
func (s *Sandbox) applyRules(ctx context.Context, cmd Command) (Command, error) {
	if cmd.ForTool {
		cmd = s.watchMissingFiles(cmd)
	}
	if cmd.Rules == nil {
		return cmd, nil
	}
	top, err := s.root.Open(".")
	if err != nil {
		return cmd, fmt.Errorf("opening the workspace: %w", err)
	}
	defer func() { _ = top.Close() }()
	f := finder{root: s.root, top: top}
	if err := f.run(ctx, cmd.Rules.Globs); err != nil {
		return cmd, fmt.Errorf("applying the policy's globs: %w", err)
	}
	if cmd.Rules.MayHide() {
		cmd.searched = f.searched()
	}

	access := newAccessMap(cmd.Regions)
	added := access.addMatches(&f, cmd.Rules)
	// What is protected by way of a link stays so, whatever a glob says of the files under their own names.
	for name, restriction := range access {
		if restriction == workspace.Writable || added[name] {
			continue
		}
		if target := nofollow.Resolve(s.root, name); target != name {
			access.restrict(added, target, restriction)
		}
	}
	for _, dir := range f.unreadable {
		// It may hold a match, and a process could change the mode that keeps us out.
		access[dir] = workspace.Hidden
	}
	coarse, err := access.coarsen(added)
	if len(coarse) > 0 && cmd.Note != nil {
		cmd.Note(fmt.Sprintf("The policy's globs match too many files to treat each on its own, so less is writable in %.200q.", coarse))
	}
	cmd.Regions = access.regions()
	return cmd, err
}

// watchMissingFiles moves the protected files that do not exist from the regions to the rules. A placeholder
// is a directory, which would break each program that looks for the file.
func (s *Sandbox) watchMissingFiles(cmd Command) Command {
	access := newAccessMap(cmd.Regions)
	rules := workspace.Rules{Writable: workspace.AllIf(true)}
	if cmd.Rules != nil {
		rules = *cmd.Rules
	}
	var kept []workspace.Region
	for _, r := range cmd.Regions {
		below := func(other workspace.Region) bool { return other.Path != r.Path && workspace.Within(other.Path, r.Path) }
		protected := r.Access != workspace.Writable && access.at(path.Dir(r.Path)) == workspace.Writable
		if !protected || !s.isMissingFile(r.Path) || slices.ContainsFunc(cmd.Regions, below) {
			kept = append(kept, r)
			continue
		}
		file := workspace.PathSet{Places: []string{r.Path}}
		rules.Globs = append(slices.Clip(rules.Globs), workspace.QuoteGlob(r.Path))
		rules.Writable = rules.Writable.And(file.Not())
		if r.Access == workspace.Hidden {
			rules.Hidden = rules.Hidden.Or(file)
		}
	}
	if len(kept) < len(cmd.Regions) {
		cmd.Regions, cmd.Rules = kept, &rules
	}
	return cmd
}

func (s *Sandbox) isMissingFile(name string) bool {
	if !fileName.MatchString(path.Base(name)) || workspace.InGitDir(name) || workspace.IsGlob(name) {
		return false
	}
	_, err := s.root.Lstat(name)
	return errors.Is(err, fs.ErrNotExist) && nofollow.Resolve(s.root, name) == name
}

// addMatches adds the regions that the matches need. It returns the new ones that no link leads to.
func (m accessMap) addMatches(f *finder, rules *workspace.Rules) (added map[string]bool) {
	wanted := accessMap{}
	for _, found := range f.matches {
		if access := rules.At(found.name); found.link == "" {
			wanted[found.name] = access
		} else if access != workspace.Writable {
			m[found.name] = stricter(m[found.name], access) // a link grants nothing
		}
	}
	for _, dir := range f.catchAll {
		// No new name is writable here, which the kernel can enforce.
		if rules.At(dir) == workspace.Writable && !rules.Writable.Has(path.Join(dir, anyName)) {
			wanted[dir] = workspace.ReadOnly
		}
	}
	added = map[string]bool{}
	for _, r := range wanted.regions() {
		if own, exists := m[r.Path]; exists {
			m[r.Path] = stricter(own, r.Access)
		} else if r.Access != m.at(r.Path) {
			m[r.Path], added[r.Path] = r.Access, true
		}
	}
	return added
}

// restrict gives the regions in dir, of those that are named, at most an access.
func (m accessMap) restrict(names map[string]bool, dir string, access workspace.Access) {
	for name := range names {
		if workspace.Within(name, dir) {
			m[name] = stricter(m[name], access)
		}
	}
}

// coarsen replaces added regions by stricter ones for whole directories, until a sandbox can hold them
// all. It returns those directories.
func (m accessMap) coarsen(added map[string]bool) (dirs []string, err error) {
	const maxDirs = 16
	for {
		weights := mountsBelow(added)
		excess := weights["."] - maxMatchMounts
		if excess <= 0 {
			return dirs, nil
		}
		if slices.Contains(dirs, ".") {
			return nil, fmt.Errorf("more than %d paths match the globs of rules that block reading; name their directories instead", maxMatchMounts)
		}
		dir := "."
		if len(dirs) < maxDirs {
			dir = heaviestDir(weights, excess)
		}
		dirs = append(dirs, dir)
		protects := false
		for name := range added {
			if workspace.Within(name, dir) && name != dir && m[name] != workspace.Hidden {
				protects = protects || m[name] == workspace.ReadOnly
				delete(m, name)
				delete(added, name)
			}
		}
		if protects {
			m[dir] = m.at(dir)
			for name, access := range m {
				if workspace.Within(name, dir) {
					m[name] = stricter(access, workspace.ReadOnly)
				}
			}
		}
	}
}

// mountsBelow counts, for each directory, the paths below it that are or lead to one of names.
func mountsBelow(names map[string]bool) map[string]int {
	weights, counted := map[string]int{}, map[string]bool{".": true}
	for name := range names {
		for ; !counted[name]; name = path.Dir(name) {
			counted[name] = true
			for above := range workspace.Lineage(path.Dir(name)) {
				weights[above]++
			}
		}
	}
	return weights
}

// heaviestDir returns the heaviest directory at the top, or a deeper one in it that still has the excess.
func heaviestDir(weights map[string]int, excess int) string {
	names := slices.SortedFunc(maps.Keys(weights), strings.Compare)
	for dir := "."; ; {
		heaviest := ""
		for _, name := range names {
			if name != "." && path.Dir(name) == dir && weights[name] > weights[heaviest] {
				heaviest = name
			}
		}
		if heaviest == "" || dir != "." && weights[heaviest] < excess {
			return dir
		}
		dir = heaviest
	}
}
