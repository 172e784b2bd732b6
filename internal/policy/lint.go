package policy

import (
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// maxBroadRules limits how many earlier rules with `outside` each rule is compared with. The limit keeps the search
// for shadowed rules linear.
const maxBroadRules = 16

// lint warns about rules that are valid but probably not what their author meant.
func (c *compiler) lint() {
	p := c.policy
	c.tools = append(c.tools, p.namedServerTools()...)
	earlier := map[string]*earlierRules{}
	for i, r := range p.gatingRules() {
		path := specPath.Child("gating", "rules").Index(i)
		covered := slices.DeleteFunc(slices.Clone(c.tools), func(t tool.Tool) bool { return !r.covers(t) })
		if by := shadowOf(r, covered, earlier); by != "" && !r.reachesUnknownTools(p) {
			c.Warn(path, "never applies: %s matches all of its calls first", by)
		}
		if pathless := r.toolsLackingPath(covered); len(pathless) > 0 && (r.tools != nil || len(pathless) == len(covered)) {
			c.Warn(path, "looks at the argument %q, which %s does not take: its path is always ambiguous", r.pathArg, strings.Join(pathless, ", "))
		}
		for _, name := range r.tools {
			if t, known := tool.Find(c.tools, name); known && !r.covers(t) {
				c.Warn(path, "does not cover %s, which is in none of its categories; a call must meet both", name)
			}
		}
	}
	if p.commands != nil && !p.Cluster && p.whyOmitted(runCommand) != "" {
		c.Warn(specPath.Child("commands"), "never applies, as run_command does not exist: see %s", p.whyOmitted(runCommand))
	}
}

// namedServerTools returns placeholders for the tools of the policy's MCP servers: one for each tool that a rule
// names, up to a limit, and one for the rest of each server's tools.
func (p *Policy) namedServerTools() (tools []tool.Tool) {
	for _, s := range p.servers {
		tools = append(tools, anyTool(s.Server))
	}
	for _, r := range p.gatingRules() {
		for _, name := range r.tools {
			i := slices.IndexFunc(p.servers, func(s Server) bool { return strings.HasPrefix(name, s.Prefix()) })
			if _, known := tool.Find(tools, name); i >= 0 && !known && len(tools) < maxCustomTools {
				tools = append(tools, p.servers[i].Unlisted(name))
			}
		}
	}
	return tools
}

// reachesUnknownTools reports whether a guardrail's rule may cover tools that only a ToolPolicy declares.
func (r *gatingRule) reachesUnknownTools(p *Policy) bool {
	return p.Cluster && (r.tools == nil || slices.ContainsFunc(r.tools, func(name string) bool {
		_, builtin := tool.Find(builtinTools, name)
		return !builtin
	}))
}

// earlierRules are the rules seen so far for one tool, without those that have a `when` condition.
type earlierRules struct {
	byDirectory map[string]*gatingRule
	broad       []*gatingRule
}

// shadowOf names the earlier rules that together match every call of a rule, or returns "". It also adds the rule to
// earlier.
func shadowOf(r *gatingRule, covered []tool.Tool, earlier map[string]*earlierRules) string {
	var fields []string
	for _, t := range covered {
		if earlier[t.Name] == nil {
			earlier[t.Name] = &earlierRules{byDirectory: map[string]*gatingRule{}}
		}
		fields = append(fields, earlier[t.Name].covering(r))
		earlier[t.Name].add(r)
	}
	if slices.Contains(fields, "") {
		return ""
	}
	slices.Sort(fields)
	return strings.Join(slices.Compact(fields), " or ")
}

func (e *earlierRules) add(r *gatingRule) {
	switch {
	case r.when != nil:
	case !r.onPath():
		e.broad = slices.Insert(e.broad[:min(len(e.broad), maxBroadRules)], 0, r)
	case len(r.inside) > 0:
		for dir := range r.inside {
			if e.byDirectory[dir] == nil {
				e.byDirectory[dir] = r
			}
		}
	case len(e.broad) < maxBroadRules:
		e.broad = append(e.broad, r)
	}
}

// covering returns the field of an earlier rule that matches every path of the later rule, or "".
func (e *earlierRules) covering(later *gatingRule) string {
	candidates := slices.Clone(e.broad)
	if len(later.inside) > 0 {
		for dir := range workspace.PathAndParents(slices.Min(slices.Collect(maps.Keys(later.inside)))) {
			candidates = append(candidates, e.byDirectory[dir])
		}
	}
	for _, r := range candidates {
		if r != nil && r.coversPathsOf(later) {
			return r.field
		}
	}
	return ""
}

func (r *gatingRule) coversPathsOf(later *gatingRule) bool {
	if !r.onPath() {
		return true
	}
	if r.pathArg != later.pathArg {
		return false
	}
	if r.inside.hasGlob() || r.outside.hasGlob() || later.inside.hasGlob() || later.outside.hasGlob() {
		// Globs cannot be compared by trying a few paths, so only a later rule that lies plainly inside r is
		// detected.
		for place := range later.inside {
			if !r.inside[place] && !r.inside.contain(literalPrefix(place)) {
				return false
			}
		}
		return len(later.inside) > 0 && len(r.outside) == 0
	}
	// If only the later rule matches some path, that also shows at the root, at ambiguous, or at a directory that
	// one of the rules names.
	for _, places := range []directories{{".": true, ambiguous: true}, later.inside, r.outside} {
		for path := range places {
			if (!later.onPath() || later.matchesPath(path)) && !r.matchesPath(path) {
				return false
			}
		}
	}
	return true
}

// toolsLackingPath returns the names of the tools that lack the path argument which the rule reads.
func (r *gatingRule) toolsLackingPath(tools []tool.Tool) []string {
	return tool.Names(slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool { return !r.onPath() || t.Takes(r.pathArg) }))
}
