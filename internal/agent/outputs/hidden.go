package outputs

import (
	"context"
	"strings"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
)

// hiddenFiles are the files that the policy lets no tool read. The archive leaves them out.
type hiddenFiles struct {
	// known is false if this pod has never had a policy.
	known   bool
	globs   workspace.Globs
	rules   *workspace.Rules
	regions []workspace.Region
	// targets has the targets of hidden symbolic links, and .git while the repository may hold hidden files.
	targets []string
	// globbed remembers for each directory whether globs cover it, as many files share their directories. The search
	// for unmerged work uses it from another goroutine.
	globbed *sync.Map
}

// hiddenFiles uses the last valid policy, as a run may end while it has none.
func (s *Store) hiddenFiles(ctx context.Context) hiddenFiles {
	gate := s.Session.Lease.LastGate()
	if gate == nil {
		return hiddenFiles{}
	}
	h := hiddenFiles{known: true, globs: gate.Hidden(), rules: gate.GlobRules(nil), regions: gate.Regions(true), globbed: &sync.Map{}}
	var dirs []string
	for _, region := range h.regions {
		if region.Access == workspace.Hidden {
			dirs = append(dirs, region.Path)
		}
	}
	if h.rules.MayHide() {
		dirs = append(dirs, h.rules.Globs...)
	}
	if s.Workdir.Commit() != "" && len(dirs)+len(h.globs) > 0 && !s.Workdir.HiddenFromGit(gate) {
		h.targets = append(h.targets, ".git")
	}
	links, _ := s.Workdir.Toolbox.Links(ctx, dirs, h.globs) // A toolbox that cannot answer this lists no files either.
	for _, link := range links {
		// The rules' globs include read-only ones, whose links' targets are not hidden.
		if h.covers(link.Name, true) || !h.rules.MayHide() {
			h.targets = append(h.targets, link.Target)
		}
	}
	return h
}

// covers reports whether a path is hidden. Without a policy, every file that the run did not create is hidden.
func (h hiddenFiles) covers(name string, isNew bool) bool {
	hidden := !h.known && !isNew
	for _, region := range h.regions { // Parents come first, so the innermost region decides.
		if workspace.Within(name, region.Path) {
			hidden = region.Access == workspace.Hidden
		}
	}
	if h.rules != nil {
		hidden = h.rules.Hides(name)
	}
	for _, target := range h.targets {
		hidden = hidden || workspace.Within(name, target)
	}
	return hidden || h.globsCover(name)
}

// globsCover gives the answer of h.globs.Cover, but matches each directory only once.
func (h hiddenFiles) globsCover(name string) bool {
	end := strings.LastIndexByte(name, '/')
	if end < 0 || len(h.globs) == 0 {
		return h.globs.Match(name)
	}
	dir := name[:end]
	covered, known := h.globbed.Load(dir)
	if !known {
		covered = h.globs.Cover(dir)
		h.globbed.Store(dir, covered)
	}
	return covered.(bool) || h.globs.Match(name)
}

func (h hiddenFiles) why() string {
	if !h.known {
		return "no policy could be loaded to say whether it is hidden"
	}
	return "the policy hides it"
}
