package policy

import (
	"maps"
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// everyPath asks for sets that are right for all paths. No real path has this name.
const everyPath = "\x00"

// Regions returns what a process may do in each part of the workspace, parents first. One that a
// person approved may do more. Where the rules have globs, GlobRules completes them.
func (g *Gate) Regions(approved bool) []workspace.Region { return g.regions[approved]() }

// RegionsAfter is Regions for a process whose questions were approved. Where a policy names approvers
// who were not asked, it is held as if it had no approval.
func (g *Gate) RegionsAfter(approved []Question) []workspace.Region {
	consenting := g.consenting(approved)
	if len(consenting) == 0 || len(consenting) == len(g.enforced) {
		return g.Regions(len(consenting) > 0)
	}
	return g.deriveRegions(consenting)
}

// GlobRules returns what a process may do at the matches of the rules' globs, once the given questions
// are approved. It is nil if there are no globs.
func (g *Gate) GlobRules(approved []Question) *workspace.Rules {
	_, globs := g.places()
	if len(globs) == 0 {
		return nil
	}
	rules := g.accessRules(everyPath, g.consenting(approved))
	rules.Globs = globs
	return rules
}

// Protects reports whether a rule that names a clean path gives write_file there an action or a stricter
// one, and no process may write it without approval.
func (g *Gate) Protects(name string, action v1alpha1.Action) bool {
	return slices.ContainsFunc(g.enforced, func(p *Policy) bool {
		o := p.outlook(writeFile, action, name)
		return o.placed.And(o.usual).Has(name)
	}) && !g.accessRules(name, nil).Writable.Has(name)
}

// consenting returns the policies for which a process counts as approved.
func (g *Gate) consenting(approved []Question) []*Policy {
	return slices.DeleteFunc(slices.Clone(g.enforced), func(p *Policy) bool { return len(approved) == 0 || !p.consents(approved) })
}

func (g *Gate) deriveRegions(consenting []*Policy) []workspace.Region {
	var regions []workspace.Region
	set := map[string]workspace.Access{}
	for _, dir := range g.boundaries() {
		var inherited workspace.Access
		for above := range workspace.Lineage(dir) {
			if inherited = set[above]; inherited != "" {
				break
			}
		}
		if set[dir] = g.accessRules(dir, consenting).At(dir); set[dir] != inherited {
			regions = append(regions, workspace.Region{Path: dir, Access: set[dir]})
		}
	}
	return regions
}

// boundaries lists, parents first, the only paths at which access can differ from its parent's, but for matches of globs.
func (g *Gate) boundaries() []string {
	paths, globs := g.places()
	if len(globs) > 0 {
		// A glob may match a directory above a path, and so change what the path inherits.
		for _, path := range paths {
			paths = slices.AppendSeq(paths, workspace.Lineage(path))
		}
	}
	slices.Sort(paths)
	return append([]string{"."}, slices.DeleteFunc(slices.Compact(paths), func(path string) bool { return path == "." })...)
}

// places returns, in order, the paths and the globs that bear on what a process may do. A path that has
// other Unicode forms is also a glob, which finds those.
func (g *Gate) places() (paths, globs []string) {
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

// accessRules returns rules that are right for one path, which is cheap, or for everyPath.
func (g *Gate) accessRules(path string, consenting []*Policy) *workspace.Rules {
	var hidden, protected workspace.PathSet
	// A process may write where that is free for all policies, or where each one at least consents.
	free, consented := workspace.AllIf(true), workspace.AllIf(len(consenting) > 0)
	for _, p := range g.enforced {
		blocks, asks := p.outlook(writeFile, block, path), p.outlook(writeFile, approve, path)
		consents := slices.Contains(consenting, p)
		hidden = hidden.Or(p.outlook(readFile, block, path).placed)
		protected = protected.Or(blocks.placed)
		if p.Cluster {
			// A ToolPolicy's own writable list must not get round a guardrail.
			protected = protected.Or(blocks.usual).Or(asks.placed.And(workspace.AllIf(!consents)))
		}

		freeHere := asks.worst.Not().Or(workspace.AllIf(g.own().sandbox.writable != nil))
		if p.sandbox.writable != nil {
			freeHere = freeHere.And(p.sandbox.writable.asSet(path))
		}
		free = free.And(freeHere)
		if consents {
			consented = consented.And(blocks.usual.Not())
		} else {
			consented = consented.And(freeHere)
		}
	}
	return &workspace.Rules{Hidden: hidden, Writable: free.Or(consented).And(protected.Not())}
}

// outlook holds the paths on which a file tool's calls get some action or a stricter one, as far as can
// be said without their other arguments.
type outlook struct {
	// usual has them if no condition holds, and worst if conditions fall out as strictly as they can.
	usual, worst workspace.PathSet
	// placed has those of worst that such a rule names. A rule about the tool as such says nothing
	// about what processes may do.
	placed workspace.PathSet
}

func (p *Policy) outlook(t tool.Tool, action v1alpha1.Action, path string) outlook {
	c := &call{tool: t, judging: &judging{unconditional: true}}
	// withDefault is what the policy would do without its gating rules.
	withDefault := func(fallback v1alpha1.Action) workspace.PathSet {
		bare := *p
		bare.gating = &gating{fallback: fallback}
		return workspace.AllIf(!action.StricterThan(bare.judge(c, at(".")).Action))
	}
	var fallback v1alpha1.Action
	if p.gating != nil {
		fallback = p.gating.fallback
	}
	rules := p.gatingRules()
	if path != everyPath {
		rules = p.gating.reaching(c, at(path))
	}

	usual := withDefault(fallback)
	worst, named := usual, workspace.PathSet{}
	// The first match decides, so each rule is laid over those that follow it.
	for _, r := range slices.Backward(rules) {
		if !r.covers(t) {
			continue
		}
		matched := r.asSet(path)
		if action.StricterThan(r.action) {
			if r.when == nil {
				usual, worst = usual.And(matched.Not()), worst.And(matched.Not())
			}
			continue
		}
		worst = worst.Or(matched)
		if r.when == nil {
			usual = usual.Or(matched)
		}
		// The rule need not be the one that decides: a wider block before it must not undo it.
		if len(r.inside) > 0 || p.Cluster && r.onPath() && t.Name == tool.WriteFile {
			named = named.Or(matched)
		}
	}
	always := withDefault(allow)
	return outlook{usual: usual.Or(always), worst: worst.Or(always), placed: named.And(worst.Or(always))}
}

// asSet returns the paths that the rule matches in a file tool's call. It is right for one path, or for everyPath.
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
	return workspace.AllIf(d.hold(path))
}

func (p *Policy) gatingRules() []*gatingRule {
	if p.gating == nil {
		return nil
	}
	return p.gating.rules
}
