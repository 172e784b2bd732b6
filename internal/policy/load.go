package policy

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/strict"
	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/workspace"
)

var specPath = field.NewPath("spec")

// Load reads a policy object from its raw JSON, and runs its tests. Decoding into the API's types
// first would drop the very mistakes that it has to refuse.
func Load(raw []byte) (*Policy, field.ErrorList) {
	name, spec, errs := Decode(raw)
	if len(errs) > 0 {
		return nil, errs
	}
	var c compiler
	p := c.policy(name, spec)
	if len(c.errs) > 0 {
		return nil, c.errs
	}
	if errs := p.runTests(spec.Tests); len(errs) > 0 {
		return nil, errs
	}
	p.Warnings = p.lint()
	return p, nil
}

// Decode checks only the shape of a policy object. It returns the object's Kind/name and its spec.
func Decode(raw []byte) (string, *v1alpha1.ToolPolicySpec, field.ErrorList) {
	var keys map[string]json.RawMessage
	var head struct {
		Metadata struct{ Name string }
	}
	if err := cmp.Or(json.Unmarshal(raw, &keys), json.Unmarshal(raw, &head)); err != nil {
		return "", nil, field.ErrorList{strict.Problem(field.NewPath("metadata"), "%v", err)}
	}

	var errs field.ErrorList
	valid := []string{"apiVersion", "kind", "metadata", "spec", "status"}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		if !slices.Contains(valid, key) {
			err := strict.UnknownKey(nil, key, valid)
			err.Detail += " (a policy's settings are indented under spec)"
			errs = append(errs, err)
		}
	}
	spec := &v1alpha1.ToolPolicySpec{}
	if rawSpec := keys["spec"]; rawSpec != nil && string(rawSpec) != "null" {
		errs = append(errs, strict.Decode(rawSpec, spec, specPath)...)
	}
	return v1alpha1.ToolPolicyKind + "/" + head.Metadata.Name, spec, errs
}

// compiler turns a spec into a Policy, and gathers every mistake on the way.
type compiler struct {
	errs field.ErrorList
}

func (c *compiler) problem(path *field.Path, format string, args ...any) {
	c.errs = append(c.errs, strict.Problem(path, format, args...))
}

func (c *compiler) policy(name string, spec *v1alpha1.ToolPolicySpec) *Policy {
	p := Empty()
	p.Name = name
	p.profile = cmp.Or(oneOf(c, specPath.Child("profile"), spec.Profile, profiles), p.profile)
	if spec.Gating != nil {
		p.gating = c.gating(spec.Gating)
	}
	if spec.Approvals != nil && spec.Approvals.Timeout != nil {
		p.approvalTimeout = spec.Approvals.Timeout.Duration
		if p.approvalTimeout < time.Second {
			c.problem(specPath.Child("approvals", "timeout"), "must be at least 1s, such as 90s, 30m or 72h")
		}
	}
	for i, test := range spec.Tests {
		path := specPath.Child("tests").Index(i)
		if test.Tool == "" {
			c.errs = append(c.errs, field.Required(path.Child("tool"), "name the tool that the test calls"))
		}
		c.action(path.Child("expect"), test.Expect)
	}
	return p
}

func (c *compiler) gating(spec *v1alpha1.Gating) *gating {
	path := field.NewPath("gating")
	g := &gating{fallback: oneOf(c, specPath.Child("gating", "default"), spec.Default, actions)}
	for i, r := range spec.Rules {
		rule := c.gatingRule(specPath.Child("gating", "rules").Index(i), r)
		rule.field = path.Child("rules").Index(i).String()
		g.rules = append(g.rules, rule)
	}
	return g
}

func (c *compiler) gatingRule(path *field.Path, spec v1alpha1.GatingRule) gatingRule {
	r := gatingRule{
		tools:   each(c, path.Child("tools"), spec.Tools, c.toolName),
		action:  c.action(path.Child("action"), spec.Action),
		inside:  each(c, path.Child("inside"), spec.Inside, c.directory),
		outside: each(c, path.Child("outside"), spec.Outside, c.directory),
		pathArg: cmp.Or(spec.PathArg, spec.PathArgAlias, tool.PathArg),
		message: spec.Message,
	}
	if spec.Tools == nil {
		c.errs = append(c.errs, field.Required(path.Child("tools"), "list the tools that the rule covers"))
	}
	if spec.PathArg != "" && spec.PathArgAlias != "" {
		c.problem(path.Child("path_arg"), "is the same key as pathArg; give only one of them")
	}
	return r
}

func (c *compiler) action(path *field.Path, action v1alpha1.Action) v1alpha1.Action {
	if action == "" {
		c.errs = append(c.errs, field.Required(path, "give allow, approve or block"))
	}
	return oneOf(c, path, action, actions)
}

func (c *compiler) toolName(path *field.Path, name string) string {
	if names := tool.Names(tool.Builtin()); !slices.Contains(names, name) {
		c.errs = append(c.errs, field.Invalid(path, name, "unknown tool; "+text.Suggest(name, names)))
	}
	return name
}

func (c *compiler) directory(path *field.Path, dir string) string {
	clean, err := workspace.Clean(dir)
	if err != nil {
		c.errs = append(c.errs, field.Invalid(path, dir, err.Error()))
	}
	return clean
}

// oneOf checks a value, if there is one, against the valid ones.
func oneOf[S ~string](c *compiler, path *field.Path, value S, valid []S) S {
	if value != "" && !slices.Contains(valid, value) {
		c.errs = append(c.errs, field.Invalid(path, string(value), text.Suggest(value, valid)))
	}
	return value
}

// each compiles the items of a list that may be absent but not empty, since an empty condition
// could be read as either always or never.
func each[In, Out any](c *compiler, path *field.Path, items []In, compile func(*field.Path, In) Out) []Out {
	if items != nil && len(items) == 0 {
		c.problem(path, "is an empty list; add to it, or remove it")
	}
	var out []Out
	for i, item := range items {
		out = append(out, compile(path.Index(i), item))
	}
	return out
}
