package policy

import (
	"maps"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// everyPath is passed in place of a path to get a result that is valid for all paths. No real path has this name.
const everyPath = "\x00"

// Regions returns what a process may do in each part of the workspace, parents first. An approved process may do
// more. If the rules have globs, the caller must also apply GlobRules.
func (g *Gate) Regions(approved bool) []workspace.Region { return g.regions[approved]() }

// RegionsAfter is Regions for a process whose questions were approved. A policy whose named approvers were not asked
// confines the process as if it had no approval.
func (g *Gate) RegionsAfter(approved []Question) []workspace.Region {
	approving := g.approvingPolicies(approved)
	if len(approving) == 0 || len(approving) == len(g.enforced) {
		return g.Regions(len(approving) > 0)
	}
	return g.deriveRegions(approving)
}

// GlobRules returns what a process may do at the matches of the rules' globs, once the given questions
// are approved. It is nil if there are no globs.
func (g *Gate) GlobRules(approved []Question) *workspace.Rules {
	_, globs := g.rulePaths()
	if len(globs) == 0 {
		return nil
	}
	rules := g.accessRules(everyPath, g.approvingPolicies(approved))
	rules.Globs = globs
	return rules
}

// Protects reports whether a clean path is protected: a rule that names the path gives write_file the given action
// or a stricter one, and no process may write there without approval.
func (g *Gate) Protects(name string, action v1alpha1.Action) bool {
	return slices.ContainsFunc(g.enforced, func(p *Policy) bool {
		o := p.restrictedPaths(writeFile, action, name)
		return o.namedByRule.And(o.unconditional).Has(name)
	}) && !g.accessRules(name, nil).Writable.Has(name)
}

// approvingPolicies returns the enforced policies that accept the approval of these questions.
func (g *Gate) approvingPolicies(approved []Question) []*Policy {
	return slices.DeleteFunc(slices.Clone(g.enforced), func(p *Policy) bool { return len(approved) == 0 || !p.acceptsApproval(approved) })
}

func (g *Gate) deriveRegions(approving []*Policy) []workspace.Region {
	var regions []workspace.Region
	set := map[string]workspace.Access{}
	for _, dir := range g.boundaries() {
		var inherited workspace.Access
		for above := range workspace.PathAndParents(dir) {
			inherited = set[above]
			if inherited != "" {
				break
			}
		}
		set[dir] = g.accessRules(dir, approving).At(dir)
		if set[dir] != inherited {
			regions = append(regions, workspace.Region{Path: dir, Access: set[dir]})
		}
	}
	return regions
}

// boundaries lists, parents first, the paths whose access can differ from their parent's. It leaves out the matches
// of globs.
func (g *Gate) boundaries() []string {
	paths, globs := g.rulePaths()
	if len(globs) > 0 {
		// A glob may match a directory above a path, and so change what the path inherits.
		for _, path := range paths {
			paths = slices.AppendSeq(paths, workspace.PathAndParents(path))
		}
	}
	slices.Sort(paths)
	return append([]string{"."}, slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "." })...)
}

// rulePaths returns the sorted paths and globs that affect what a process may do. A path that has other Unicode forms
// is also returned as a glob that matches those forms.
func (g *Gate) rulePaths() (paths, globs []string) {
	all := directories{}
	for _, p := range g.enforced {
		maps.Copy(all, p.sandbox.writable)
		for _, r := range p.gatingRules() {
			if r.covers(readFile) || r.covers(writeFile) {
				maps.Copy(all, r.inside)
				maps.Copy(all, r.outside)
			}
		}
	}
	for _, place := range slices.Sorted(maps.Keys(all)) {
		if pattern := workspace.SearchPattern(place); pattern != "" {
			globs = append(globs, pattern)
		}
		if !workspace.IsGlob(place) {
			paths = append(paths, place)
		}
	}
	return paths, globs
}

// accessRules returns access rules that are valid for one path, which is cheap, or for everyPath.
func (g *Gate) accessRules(path string, approving []*Policy) *workspace.Rules {
	var hidden, protected workspace.PathSet
	// A process may write where every policy allows it outright, or where each policy either allows it or has
	// approved.
	free, approvedEverywhere := workspace.AllIf(true), workspace.AllIf(len(approving) > 0)
	for _, p := range g.enforced {
		blocks, asks := p.restrictedPaths(writeFile, block, path), p.restrictedPaths(writeFile, approve, path)
		acceptsApproval := slices.Contains(approving, p)
		hidden = hidden.Or(p.restrictedPaths(readFile, block, path).namedByRule)
		protected = protected.Or(blocks.namedByRule)
		if p.Cluster {
			// A ToolPolicy's own writable list must not get round a guardrail.
			protected = protected.Or(blocks.unconditional).Or(asks.namedByRule.And(workspace.AllIf(!acceptsApproval)))
		}

		freeHere := asks.worstCase.Not().Or(workspace.AllIf(g.own().sandbox.writable != nil))
		if p.sandbox.writable != nil {
			freeHere = freeHere.And(p.sandbox.writable.asSet(path))
		}
		free = free.And(freeHere)
		if acceptsApproval {
			approvedEverywhere = approvedEverywhere.And(blocks.unconditional.Not())
		} else {
			approvedEverywhere = approvedEverywhere.And(freeHere)
		}
	}
	return &workspace.Rules{Hidden: hidden, Writable: free.Or(approvedEverywhere).And(protected.Not())}
}

// restrictedPaths holds the paths on which a file tool gets a given action or a stricter one, whatever its other arguments.
type restrictedPaths struct {
	// unconditional assumes that no `when` condition holds. worstCase assumes the strictest outcome of each condition.
	unconditional, worstCase workspace.PathSet
	// namedByRule is the part of worstCase that a rule names by path. A rule about the tool as a whole does not restrict
	// processes.
	namedByRule workspace.PathSet
}

func (p *Policy) restrictedPaths(t tool.Tool, action v1alpha1.Action, path string) restrictedPaths {
	c := &call{tool: t, callState: &callState{unconditional: true}}
	// withDefault returns what the policy would do without its gating rules.
	withDefault := func(fallback v1alpha1.Action) workspace.PathSet {
		bare := *p
		bare.gating = &gating{fallback: fallback}
		return workspace.AllIf(!action.StricterThan(bare.judge(c, fixedPath(".")).Action))
	}
	var fallback v1alpha1.Action
	if p.gating != nil {
		fallback = p.gating.fallback
	}
	rules := p.gatingRules()
	if path != everyPath {
		rules = p.gating.rulesFor(c, fixedPath(path))
	}

	unconditional := withDefault(fallback)
	worstCase, named := unconditional, workspace.PathSet{}
	// The first matching rule decides, so the rules are applied from last to first.
	for _, r := range slices.Backward(rules) {
		if !r.covers(t) {
			continue
		}
		matched := r.asSet(path)
		if action.StricterThan(r.action) {
			if r.when == nil {
				unconditional, worstCase = unconditional.And(matched.Not()), worstCase.And(matched.Not())
			}
			continue
		}
		worstCase = worstCase.Or(matched)
		if r.when == nil {
			unconditional = unconditional.Or(matched)
		}
		// The rule counts even if it does not decide: a wider block before it must not cancel its protection.
		if len(r.inside) > 0 || p.Cluster && r.onPath() && t.Name == tool.WriteFile {
			named = named.Or(matched)
		}
	}
	always := withDefault(allow)
	return restrictedPaths{unconditional: unconditional.Or(always), worstCase: worstCase.Or(always), namedByRule: named.And(worstCase.Or(always))}
}

// asSet returns the paths that the rule matches in a file tool's call. The result is valid for one path, or for
// everyPath.
func (r *gatingRule) asSet(path string) workspace.PathSet {
	if r.onPath() && r.pathArg != tool.PathArg {
		return workspace.AllIf(r.matchesPath(ambiguous))
	}
	return workspace.AllIf(len(r.inside) == 0).Or(r.inside.asSet(path)).And(r.outside.asSet(path).Not())
}

func (d directories) asSet(path string) workspace.PathSet {
	if path == everyPath {
		return workspace.PathSet{Places: slices.Sorted(maps.Keys(d))}
	}
	return workspace.AllIf(d.contain(path))
}

func (p *Policy) gatingRules() []*gatingRule {
	if p.gating == nil {
		return nil
	}
	return p.gating.rules
}
