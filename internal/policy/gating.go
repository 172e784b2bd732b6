package policy

import (
	"slices"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/workspace"
)

type gating struct {
	rules    []gatingRule
	fallback v1alpha1.Action
}

type gatingRule struct {
	// field is where the rule stands in its policy.
	field           string
	tools           []string
	inside, outside []string
	pathArg         string
	action          v1alpha1.Action
	message         string
}

// match returns the first rule that covers the call, or nil.
func (g *gating) match(c *call, paths view) *gatingRule {
	for i := range g.rules {
		r := &g.rules[i]
		if slices.Contains(r.tools, c.tool.Name) && (!r.onPath() || r.matchesPath(paths(r.pathArg))) {
			return r
		}
	}
	return nil
}

func (r *gatingRule) onPath() bool { return len(r.inside)+len(r.outside) > 0 }

func (r *gatingRule) matchesPath(path string) bool {
	if path == ambiguous {
		return r.action != v1alpha1.ActionAllow && len(r.inside) == 0
	}
	return (len(r.inside) == 0 || withinAny(path, r.inside)) && !withinAny(path, r.outside)
}

func withinAny(path string, dirs []string) bool {
	return slices.ContainsFunc(dirs, func(dir string) bool { return workspace.Within(path, dir) })
}
