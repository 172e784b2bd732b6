package policy

import (
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// maxBroadRules bounds the earlier rules with `outside` that each rule is compared with, which keeps
// the search for shadowed rules linear.
const maxBroadRules = 16

// lint finds what is valid but probably not meant.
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
		if pathless := r.without(covered); len(pathless) > 0 && (r.tools != nil || len(pathless) == len(covered)) {
			c.Warn(path, "looks at the argument %q, which %s does not take: its path is always ambiguous", r.pathArg, strings.Join(pathless, ", "))
		}
		for _, name := range r.tools {
			if t, known := tool.Find(c.tools, name); known && !r.covers(t) {
				c.Warn(path, "does not cover %s, which is in none of its categories; a call must meet both", name)
			}
		}
	}
	if p.commands != nil && !p.Cluster && p.omits(runCommand) != "" {
		c.Warn(specPath.Child("commands"), "never applies, as run_command does not exist: see %s", p.omits(runCommand))
	}
}

// namedServerTools stands in for the tools of the policy's servers: some that its rules name, and one for all others.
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

// earlierRules are the rules for one tool that always apply to their paths.
type earlierRules struct {
	byDirectory map[string]*gatingRule
	broad       []*gatingRule
}

// shadowOf names the earlier rules that between them take every call of a rule, or returns "". It then
// adds the rule to them.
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

// covering returns the field of a rule that takes all paths of a later one, or "".
func (e *earlierRules) covering(later *gatingRule) string {
	candidates := slices.Clone(e.broad)
	if len(later.inside) > 0 {
		for dir := range workspace.Lineage(slices.Min(slices.Collect(maps.Keys(later.inside)))) {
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
		// Globs cannot be tried one path at a time, so only the plain case is found.
		for place := range later.inside {
			if !r.inside[place] && !r.inside.hold(literalPrefix(place)) {
				return false
			}
		}
		return len(later.inside) > 0 && len(r.outside) == 0
	}
	// A path that only the later rule takes is the root, ambiguous, or a directory that one of them names.
	for _, places := range []directories{{".": true, ambiguous: true}, later.inside, r.outside} {
		for path := range places {
			if (!later.onPath() || later.matchesPath(path)) && !r.matchesPath(path) {
				return false
			}
		}
	}
	return true
}

// without lists those of the tools that lack the path that the rule looks at.
func (r *gatingRule) without(tools []tool.Tool) []string {
	return tool.Names(slices.DeleteFunc(slices.Clone(tools), func(t tool.Tool) bool { return !r.onPath() || t.Takes(r.pathArg) }))
}
