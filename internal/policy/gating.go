package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

type gating struct {
	rules    []*gatingRule
	fallback v1alpha1.Action

	// byDirectory indexes the rules that match only inside a directory, and anywhere holds the other rules. With the
	// index, rules about other directories add nothing to the cost of a call.
	byDirectory map[string][]*gatingRule
	anywhere    []*gatingRule
}

type gatingRule struct {
	index int
	// field is how verdicts cite the rule: by its name, or else by its index.
	field           string
	tools           toolNames
	categories      []tool.Category
	inside, outside directories
	pathArg         string
	when            *condition
	action          v1alpha1.Action
	message         string
}

func (c *compiler) gating(path *field.Path, spec *v1alpha1.Gating) *gating {
	g := &gating{
		fallback: strict.OneOf(&c.Checker, path.Child("default"), spec.Default, v1alpha1.Actions()),
		rules:    strict.Each(&c.Checker, path.Child("rules"), spec.Rules, c.gatingRule),

		byDirectory: map[string][]*gatingRule{},
	}
	for i, r := range g.rules {
		r.index, r.field = i, fmt.Sprintf("gating.rules[%s]", cmp.Or(spec.Rules[i].Name, strconv.Itoa(i)))
		if len(r.inside) == 0 || r.inside.needSearch() || r.pathArg != tool.PathArg {
			g.anywhere = append(g.anywhere, r)
			continue
		}
		for dir := range r.inside {
			g.byDirectory[dir] = append(g.byDirectory[dir], r)
		}
	}
	return g
}

// rulesFor returns, in policy order, the rules that may match a call, going by its path alone.
func (g *gating) rulesFor(c *call, paths pathView) []*gatingRule {
	if g == nil {
		return nil
	}
	if len(g.byDirectory) == 0 || !c.tool.OnPath && c.args[tool.PathArg] == nil {
		return g.anywhere
	}
	rules := slices.Clone(g.anywhere)
	for dir := range workspace.PathAndParents(c.path(paths, tool.PathArg)) {
		rules = append(rules, g.byDirectory[dir]...)
	}
	slices.SortFunc(rules, func(a, b *gatingRule) int { return a.index - b.index })
	return slices.Compact(rules)
}

func (c *compiler) gatingRule(path *field.Path, spec v1alpha1.GatingRule) *gatingRule {
	r := &gatingRule{
		tools:      strict.Condition(&c.Checker, path.Child("tools"), spec.Tools, c.toolName),
		categories: strict.Condition(&c.Checker, path.Child("categories"), spec.Categories, c.category),
		action:     c.action(path.Child("action"), spec.Action),
		inside:     newDirectories(strict.Condition(&c.Checker, path.Child("inside"), spec.Inside, c.directory)),
		outside:    newDirectories(strict.Condition(&c.Checker, path.Child("outside"), spec.Outside, c.directory)),
		pathArg:    cmp.Or(spec.PathArg, spec.PathArgAlias, tool.PathArg),
		when:       c.condition(path.Child("when"), spec.When),
		message:    spec.Message,
	}
	if spec.Tools == nil && spec.Categories == nil {
		c.Required(path.Child("tools"), "list the tools that the rule covers, or give categories")
	}
	if spec.PathArg != "" && spec.PathArgAlias != "" {
		c.Problem(path.Child("path_arg"), "is the same key as pathArg; give only one of them")
	}
	if spec.PathArg+spec.PathArgAlias != "" && !r.onPath() {
		c.Warn(path.Child("pathArg"), "has no effect without inside or outside")
	}
	return r
}

// gatingVerdict returns the verdict of the first matching rule, or else of gating.default, or else the zero Verdict.
func (p *Policy) gatingVerdict(c *call, paths pathView) Verdict {
	if p.gating == nil {
		return Verdict{}
	}
	switch r, err := p.gating.firstMatch(c, paths); {
	case err != nil:
		v := p.blockFor(fmt.Sprintf("%s.when, which failed: %v", r.field, err))
		// The error may quote deps, which the model must not see.
		v.Message = fmt.Sprintf("This call is blocked, as the condition of %s %s cannot be evaluated for it.", p.Name, r.field)
		return v
	case r != nil:
		v := p.verdict(r.action, r.field)
		v.Message = r.message
		return v
	case p.gating.fallback != "" && !c.tool.AsksUser():
		return p.verdict(p.gating.fallback, "gating.default")
	}
	return Verdict{}
}

// firstMatch returns the first rule that matches a call or whose condition cannot be evaluated, or nil.
func (g *gating) firstMatch(c *call, paths pathView) (*gatingRule, error) {
	for _, r := range g.rulesFor(c, paths) {
		if matches, err := r.matches(c, paths); matches || err != nil {
			return r, err
		}
	}
	return nil, nil
}

func (r *gatingRule) matches(c *call, paths pathView) (bool, error) {
	switch {
	case !r.covers(c.tool), r.onPath() && !r.matchesPath(c.path(paths, r.pathArg)):
		return false, nil
	case r.when == nil:
		return true, nil
	case c.unconditional:
		return false, nil
	}
	return r.when.holds(c, paths)
}

func (r *gatingRule) covers(t tool.Tool) bool {
	return (r.tools == nil || r.tools.has(t.Name)) && (r.categories == nil || slices.ContainsFunc(r.categories, t.In))
}

func (r *gatingRule) onPath() bool { return len(r.inside)+len(r.outside) > 0 }

func (r *gatingRule) matchesPath(path string) bool {
	if path == ambiguous {
		return r.action != allow && len(r.inside) == 0
	}
	return (len(r.inside) == 0 || r.inside.contain(path)) && !r.outside.contain(path)
}

// directories is a set of clean paths in the workspace, and of globs.
type directories map[string]bool

// newDirectories returns nil for nil, so that an unset list differs from an empty list.
func newDirectories(paths []string) directories {
	if paths == nil {
		return nil
	}
	set := make(directories, len(paths))
	for _, path := range paths {
		set[path] = true
	}
	return set
}

// contain reports whether a clean path is at or below one of the directories, or matches one of the globs.
func (d directories) contain(path string) bool {
	for place := range d {
		if workspace.Covers(place, path) {
			return true
		}
	}
	return false
}

func (d directories) hasGlob() bool {
	for place := range d {
		if workspace.IsGlob(place) {
			return true
		}
	}
	return false
}

// needSearch reports whether an entry can match paths that do not start with its text, and so cannot be indexed.
func (d directories) needSearch() bool {
	for place := range d {
		if workspace.SearchPattern(place) != "" {
			return true
		}
	}
	return false
}
