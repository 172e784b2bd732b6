package policy

import (
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/tool"
)

// lint finds what is valid but probably not meant.
func (p *Policy) lint() []string {
	if p.gating == nil {
		return nil
	}
	var warnings []string
	for i, r := range p.gating.rules {
		if earlier := p.gating.shadow(i); earlier != "" {
			warnings = append(warnings, fmt.Sprintf("spec.%s never applies: %s matches all of its calls first", r.field, earlier))
		}
		if pathless := r.toolsWithoutPath(); len(pathless) > 0 {
			warnings = append(warnings, fmt.Sprintf("spec.%s looks at the argument %q, which %s does not take: its path is always ambiguous",
				r.field, r.pathArg, strings.Join(pathless, ", ")))
		}
	}
	if open := p.leftOpen(); len(open) > 0 {
		warnings = append(warnings, fmt.Sprintf(
			"spec.gating.default is unset, so calls of %s that no rule matches run without asking; set it to approve or block, or to allow if that is meant",
			strings.Join(open, ", ")))
	}
	return warnings
}

// shadow names the earlier rules that between them take every call of rule i, or returns "".
func (g *gating) shadow(i int) string {
	r := g.rules[i]
	var fields []string
	for _, name := range r.tools {
		j := slices.IndexFunc(g.rules[:i], func(earlier gatingRule) bool {
			return slices.Contains(earlier.tools, name) && earlier.coversPathsOf(&r)
		})
		if j < 0 {
			return ""
		}
		fields = append(fields, g.rules[j].field)
	}
	slices.Sort(fields)
	return strings.Join(slices.Compact(fields), " or ")
}

func (r *gatingRule) coversPathsOf(later *gatingRule) bool {
	if !r.onPath() {
		return true
	}
	if r.pathArg != later.pathArg {
		return false
	}
	// Two rules can differ only at the directories that they name, at the root, or on an ambiguous path.
	places := slices.Concat([]string{".", ambiguous}, r.inside, r.outside, later.inside, later.outside)
	return !slices.ContainsFunc(places, func(path string) bool {
		return (!later.onPath() || later.matchesPath(path)) && !r.matchesPath(path)
	})
}

func (r *gatingRule) toolsWithoutPath() []string {
	return slices.DeleteFunc(slices.Clone(r.tools), func(name string) bool {
		t, _ := tool.Find(tool.Builtin(), name)
		return !r.onPath() || t.Takes(r.pathArg)
	})
}

// leftOpen lists the tools that write or execute, and that an unset default may allow.
func (p *Policy) leftOpen() []string {
	if p.gating.fallback != "" {
		return nil
	}
	var open []string
	for _, t := range NewGate(p, false).Tools() {
		covered := slices.ContainsFunc(p.gating.rules, func(r gatingRule) bool {
			return slices.Contains(r.tools, t.Name) && !r.onPath()
		})
		if t.Category != tool.Read && !covered {
			open = append(open, t.Name)
		}
	}
	return open
}
