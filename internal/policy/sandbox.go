package policy

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/slip"
	"gatehouse.dev/gatehouse/internal/strict"
	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// maxAlternatives bounds the braces in a glob, as each one multiplies the cost of matching.
const maxAlternatives = 4

type sandbox struct {
	// writable is nil unless it is given.
	writable directories
	hidden   []string
	// backends is nil unless it is given.
	backends []v1alpha1.Sandbox
}

func (c *compiler) sandbox(path *field.Path, spec *v1alpha1.SandboxRules) sandbox {
	return sandbox{
		writable: newDirectories(strict.Each(&c.Checker, path.Child("writable"), spec.Writable, c.directory)),
		hidden:   strict.Each(&c.Checker, path.Child("hidden"), spec.Hidden, c.glob),
		backends: strict.Condition(&c.Checker, path.Child("backends"), spec.Backends, c.backend),
	}
}

var backends = []v1alpha1.Sandbox{v1alpha1.SandboxBubblewrap, v1alpha1.SandboxLandlock}

func (c *compiler) backend(path *field.Path, name v1alpha1.Sandbox) v1alpha1.Sandbox {
	if !slices.Contains(backends, name) {
		c.Invalid(path, string(name), text.Suggest(name, backends))
	}
	return name
}

// Backends lists what every policy lets confine the run, the preferred one first. It may be empty.
func (g *Gate) Backends() []v1alpha1.Sandbox {
	preferred := backends
	for _, p := range slices.Backward(g.enforced) {
		if listed := p.sandbox.backends; listed != nil {
			preferred = slices.DeleteFunc(slices.Clone(listed), func(b v1alpha1.Sandbox) bool { return !slices.Contains(preferred, b) })
		}
	}
	return preferred
}

func (c *compiler) glob(path *field.Path, glob string) string {
	clean, err := workspace.Clean(slip.Anchor(glob))
	switch {
	case err != nil:
		c.Invalid(path, glob, err.Error())
	case clean == ".":
		return "**"
	case !doublestar.ValidatePattern(clean) || strings.Count(clean, "{") > maxAlternatives:
		c.Invalid(path, glob, "is not a valid glob, such as **/.env or keys/*.{pem,key}")
	case strings.Contains(clean, "*") && !strings.Contains(clean, "/") && clean != "**":
		c.Warn(path, "matches only at the top of the workspace; write **/%s to match at any depth", clean)
	}
	return clean
}

// hiddenVerdict keeps the file tools from showing what the sandbox hides.
func (p *Policy) hiddenVerdict(c *call, paths view) Verdict {
	shows := c.tool.OnPath && (c.tool.Category == tool.Read || c.tool.Name == tool.EditFile)
	if shows && len(p.sandbox.hidden) > 0 && workspace.MatchesAny(p.sandbox.hidden, c.path(paths, tool.PathArg)) {
		return p.verdict(block, "sandbox.hidden")
	}
	return Verdict{}
}

// Hidden returns the globs of what no process may read.
func (g *Gate) Hidden() []string {
	var globs []string
	for _, p := range g.enforced {
		globs = append(globs, p.sandbox.hidden...)
	}
	return globs
}

// Visible returns the test for the paths that a call may show while it walks the tree at root: those that
// neither read_file nor the walking tool is blocked from. If the call reached root through a link,
// each path is also judged by the name that it has there.
func (g *Gate) Visible(walk Call, root string) func(path string) bool {
	walker, exists := g.Tool(walk.Tool)
	named := (&call{args: walk.Args}).located(tool.PathArg)
	blocked := func(name string) bool {
		shared := &judging{deps: walk.Deps, links: walk.Links}
		return slices.ContainsFunc(g.enforced, func(p *Policy) bool {
			return p.judge(&call{tool: readFile, judging: shared}, at(name)).Action == block ||
				p.judge(&call{tool: walker, args: walk.Args, judging: shared}, at(name)).Action == block
		})
	}
	return func(name string) bool {
		linked := named != ambiguous && named != root
		return exists && !blocked(name) && (!linked || !blocked(path.Join(named, strings.TrimPrefix(name+"/", root+"/"))))
	}
}

// Regions returns what a process may do in each part of the workspace, parents first. One that a
// person approved may do more.
func (g *Gate) Regions(approved bool) []workspace.Region { return g.regions[approved]() }

// RegionsAfter is Regions for a process whose questions were approved. Where a policy names approvers
// who were not asked, it is held as if it had no approval.
func (g *Gate) RegionsAfter(approved []Question) []workspace.Region {
	consenting := slices.DeleteFunc(slices.Clone(g.enforced), func(p *Policy) bool { return !p.consents(approved) })
	if len(approved) == 0 || len(consenting) == len(g.enforced) {
		return g.Regions(len(approved) > 0)
	}
	return g.deriveRegions(consenting)
}

// deriveRegions takes the policies for which the process counts as approved.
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
		if set[dir] = g.access(dir, consenting); set[dir] != inherited {
			regions = append(regions, workspace.Region{Path: dir, Access: set[dir]})
		}
	}
	return regions
}

// boundaries lists, parents first, the only places at which access can differ from its parent's.
func (g *Gate) boundaries() []string {
	all := directories{}
	for _, p := range g.enforced {
		maps.Copy(all, p.sandbox.writable)
		for _, r := range p.gatingRules() {
			maps.Copy(all, r.inside)
			maps.Copy(all, r.outside)
		}
	}
	delete(all, ".")
	return append([]string{"."}, slices.Sorted(maps.Keys(all))...)
}

func (g *Gate) access(path string, consenting []*Policy) workspace.Access {
	// A process may write where that is free for all policies, or where each one at least consents.
	free, consented := true, len(consenting) > 0
	for _, p := range g.enforced {
		if p.outlook(readFile, path).placed == block {
			return workspace.Hidden
		}
	}
	for _, p := range g.enforced {
		write, consents := p.outlook(writeFile, path), slices.Contains(consenting, p)
		// A ToolPolicy's own writable list must not get round a guardrail.
		if write.placed == block || p.Cluster && (write.usual == block || write.placed == approve && !consents) {
			return workspace.ReadOnly
		}
		freeHere := (write.worst == allow || g.own().sandbox.writable != nil) && (p.sandbox.writable == nil || p.sandbox.writable.hold(path))
		free = free && freeHere
		consented = consented && (consents && write.usual != block || !consents && freeHere)
	}
	if free || consented {
		return workspace.Writable
	}
	return workspace.ReadOnly
}

// outlook is what can be said of a file tool's calls on a path without knowing their other arguments.
type outlook struct {
	// usual is the action if no condition holds, and worst the strictest that conditions can make it.
	usual, worst v1alpha1.Action
	// placed is the strictest action, up to worst, of the rules that name the place. A rule about the
	// tool as such says nothing about what processes may do.
	placed v1alpha1.Action
}

func (p *Policy) outlook(t tool.Tool, path string) outlook {
	c := &call{tool: t, judging: &judging{unconditional: true}}
	o := outlook{usual: p.judge(c, at(path)).Action}
	o.worst = o.usual
	decided := false
	for _, r := range p.gating.reaching(c, at(path)) {
		if !r.covers(t) || r.onPath() && !r.matchesPath(at(path)(c, r.pathArg)) {
			continue
		}
		if decided = decided || r.when == nil; !decided {
			o.worst = stricterAction(o.worst, r.action)
		}
		// The rule need not be the one that decides: a wider block before it must not undo it.
		if len(r.inside) > 0 || p.Cluster && r.onPath() && t.Name == tool.WriteFile {
			o.placed = stricterAction(o.placed, r.action)
		}
	}
	if o.placed.StricterThan(o.worst) {
		o.placed = o.worst
	}
	return o
}

func (p *Policy) gatingRules() []*gatingRule {
	if p.gating == nil {
		return nil
	}
	return p.gating.rules
}
