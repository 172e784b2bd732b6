package batch

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runtemplate"
	"gatehouse.dev/gatehouse/internal/text"
)

// namedTemplate is the AgentTemplate of a batch with a templateRef. Each item gives the parameters of its run.
type namedTemplate struct {
	*runtemplate.Template
	// shared has the batch's own parameters.
	shared map[string]any
	// names lists all parameters, and required those that each item must give.
	names, required []string
}

// CompileNamed is Compile for a batch that names an AgentTemplate. parameters are those of the batch, and at is the path of
// its spec. The Template is nil if there are errors.
func CompileNamed(spec *v1alpha1.AgentTemplateSpec, parameters *runtime.RawExtension, at *field.Path) (*Template, field.ErrorList) {
	compiled, errs := runtemplate.Compile(spec, at.Child("templateRef"))
	if len(errs) > 0 {
		return nil, errs
	}
	n := &namedTemplate{Template: compiled}
	if n.shared, errs = compiled.Decode(parameters, at.Child("parameters")); len(errs) > 0 {
		return nil, errs
	}
	for _, p := range compiled.Parameters() {
		n.names = append(n.names, p.Name)
		if p.Required && n.shared[p.Name] == nil {
			n.required = append(n.required, p.Name)
		}
	}
	return &Template{named: n}, nil
}

// Named returns the AgentTemplate that CompileNamed has compiled, or nil for a batch's own template.
func (t *Template) Named() *runtemplate.Template {
	if t.named == nil {
		return nil
	}
	return t.named.Template
}

// values returns the parameters of an item's run. An empty value counts as not given, as a CSV file cannot leave one out.
func (n *namedTemplate) values(item v1alpha1.BatchItem) (map[string]any, error) {
	texts := map[string]string{}
	for _, name := range n.names {
		if item[name] != "" {
			texts[name] = item[name]
		}
	}
	own, err := n.Parse(texts)
	values := maps.Clone(n.shared)
	maps.Copy(values, own)
	return values, err
}

// check returns why an item cannot be run, worded to follow the item's name. harmless collects the extra keys
// that look like no parameter.
func (n *namedTemplate) check(item v1alpha1.BatchItem, harmless map[string]bool) error {
	if err := n.checkKeys(item, harmless); err != nil {
		return err
	}
	values, err := n.values(item)
	if err == nil {
		err = firstError(n.Check(values, nil))
	}
	if err != nil {
		return fmt.Errorf("does not fit the template: %w", err)
	}
	return nil
}

// checkKeys refuses an extra key that looks like a parameter which the item lacks, as the run would silently get the default.
func (n *namedTemplate) checkKeys(item v1alpha1.BatchItem, harmless map[string]bool) error {
	for _, key := range slices.Sorted(maps.Keys(item)) {
		if key == "" || key == nameKey || harmless[key] || slices.Contains(n.names, key) {
			continue
		}
		nearest, near := text.Nearest(key, n.names)
		// Any two short words are near each other.
		if !near || len(key) <= 4 && !strings.EqualFold(key[:1], nearest[:1]) {
			harmless[key] = true
		} else if _, given := item[nearest]; !given {
			return fmt.Errorf("has the key %.64q, which looks like the parameter %q; rename it, or also give that parameter, which may be empty", key, nearest)
		}
	}
	return nil
}

// checkAnyGiven refuses a file that has data but gives no parameter, such as a list without a header. Every run would be
// the same. Items that have only a name are taken to ask for that.
func (n *namedTemplate) checkAnyGiven(items []v1alpha1.BatchItem) error {
	unused := ""
	for _, item := range items {
		for _, key := range slices.Sorted(maps.Keys(item)) {
			if slices.Contains(n.names, key) {
				return nil
			}
			if key != nameKey {
				unused = cmp.Or(unused, key)
			}
		}
	}
	if unused == "" {
		return nil
	}
	if len(n.names) == 0 {
		return fmt.Errorf("the template has no parameters, so no run would get %.64q; add it to the template, or give the items only a name", unused)
	}
	return fmt.Errorf("no key or heading, such as %.64q, is a parameter, so all runs would be the same; name one after a parameter (%s), or give the items only a name",
		unused, text.Line(strings.Join(n.names, ", "), 500))
}

func (n *namedTemplate) render(item v1alpha1.BatchItem) (v1alpha1.RunTemplate, error) {
	values, err := n.values(item)
	if err != nil {
		return v1alpha1.RunTemplate{}, err
	}
	run, errs := n.Fill(values, nil)
	return run, firstError(errs)
}

// firstError words the first error about a parameter as Parse does.
func firstError(errs field.ErrorList) error {
	switch {
	case len(errs) == 0:
		return nil
	case errs[0].Type == field.ErrorTypeRequired:
		return fmt.Errorf("the parameter %q is missing or empty; %s", errs[0].Field, errs[0].Detail)
	case errs[0].Type == field.ErrorTypeInternal:
		return errors.New(errs[0].Detail)
	}
	return fmt.Errorf("the parameter %q %s", errs[0].Field, errs[0].Detail)
}

// headerKeys returns the keys by which the header of a CSV file is known. If no parameter is required, that is the
// parameter which the file names first.
func (n *namedTemplate) headerKeys(content string) []string {
	keys, line := n.required, 0
	if len(keys) > 0 {
		return keys
	}
	for _, name := range append([]string{nameKey}, n.names...) {
		if h, _, err := findHeader(content, []string{name}); err == nil && (keys == nil || h.line < line) {
			keys, line = []string{name}, h.line
		}
	}
	return keys
}
