package policy

import (
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// Regions returns what a process may do in each part of the workspace, parents first. It may write
// where write_file is allowed without asking, or, if a person approved it, where that is not blocked.
func (g *Gate) Regions(approved bool) []workspace.Region {
	var regions []workspace.Region
	for _, dir := range g.boundaries() {
		access := g.access(dir, approved)
		if access != inherited(regions, dir) {
			regions = append(regions, workspace.Region{Path: dir, Access: access})
		}
	}
	return regions
}

// Visible returns the test for the paths that a tool may show while it walks a tree.
func (g *Gate) Visible(walker string) func(path string) bool {
	return func(path string) bool {
		return g.actionAt(tool.ReadFile, path) != v1alpha1.ActionBlock && g.actionAt(walker, path) != v1alpha1.ActionBlock
	}
}

// boundaries lists, parents first, the only places at which a verdict can differ from its parent's.
func (g *Gate) boundaries() []string {
	var dirs []string
	if g.policy.gating != nil {
		for _, r := range g.policy.gating.rules {
			dirs = slices.Concat(dirs, r.inside, r.outside)
		}
	}
	slices.Sort(dirs)
	return append([]string{"."}, slices.DeleteFunc(slices.Compact(dirs), func(dir string) bool { return dir == "." })...)
}

func (g *Gate) access(path string, approved bool) workspace.Access {
	write := g.actionAt(tool.WriteFile, path)
	switch {
	case g.policy.hides(path):
		return workspace.Hidden
	case write == v1alpha1.ActionAllow, write == v1alpha1.ActionApprove && approved:
		return workspace.Writable
	default:
		return workspace.ReadOnly
	}
}

// hides reports whether read_file is blocked at a path by a rule that names the place. A block on the
// tool as such says nothing about what processes may read.
func (p *Policy) hides(path string) bool {
	if p.gating == nil || p.judge(&call{tool: tool.Tool{Name: tool.ReadFile}}, at(path)).Action != v1alpha1.ActionBlock {
		return false
	}
	// The rule need not be the one that decides: a wider block before it must not undo it.
	return slices.ContainsFunc(p.gating.rules, func(r gatingRule) bool {
		return r.action == v1alpha1.ActionBlock && slices.Contains(r.tools, tool.ReadFile) &&
			len(r.inside) > 0 && r.matchesPath(at(path)(r.pathArg))
	})
}

// actionAt is the action for a file tool on a clean, resolved path, if a person can be asked.
func (g *Gate) actionAt(name, path string) v1alpha1.Action {
	t, exists := g.Tool(name)
	if !exists {
		return v1alpha1.ActionBlock
	}
	return g.policy.judge(&call{tool: t}, at(path)).Action
}

// inherited returns the access of the deepest region above a path, or "" if there is none.
func inherited(regions []workspace.Region, path string) workspace.Access {
	for _, r := range slices.Backward(regions) {
		if workspace.Within(path, r.Path) {
			return r.Access
		}
	}
	return ""
}
