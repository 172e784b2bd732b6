// Package runtemplate checks an AgentTemplate, and renders it into a run for some parameters. A parameter changes only the
// text of the fields that name it. The package does no I/O.
package runtemplate

import (
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/placeholder"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// maxRun leaves room in etcd for a run's metadata and status.
	maxRun = 1400 << 10
	// maxPlaceholders keeps the check of thousands of a batch's items quick.
	maxPlaceholders = 1000
)

var syntax = placeholder.Syntax{Prefix: "params.", Example: "{{ params.NAME }}", Giver: "a parameter"}

// Template is an AgentTemplate that has been checked. Several goroutines may use it at once.
type Template struct {
	parameters map[string]*parameter
	// names has the names of the parameters, in order.
	names    []string
	document *placeholder.Document
	blanks   []blank
	// uses counts the placeholders of each parameter.
	uses     map[string]int
	warnings []string
}

// source is the part of an AgentTemplate's spec that becomes a run.
type source struct {
	RunMetadata v1alpha1.TemplateMetadata `json:"runMetadata"`
	Run         v1alpha1.AgentRunSpec     `json:"run"`
}

// Compile checks a template's schema and placeholders. at is the path of the spec. The Template is nil if there are errors.
func Compile(spec *v1alpha1.AgentTemplateSpec, at *field.Path) (*Template, field.ErrorList) {
	if at == nil {
		at = field.NewPath("spec")
	}
	var c strict.Checker
	t := &Template{parameters: compileSchema(&c, spec.Parameters, at.Child("parameters"))}
	if len(c.Errors) > 0 {
		return nil, c.Errors
	}
	t.names = slices.Sorted(maps.Keys(t.parameters))
	t.document, c.Errors = placeholder.Compile(source{spec.RunMetadata, spec.Run}, at, syntax)
	t.uses = t.document.Uses()
	count := 0
	for _, f := range t.document.Fields {
		count += len(f.Keys)
	}
	if !c.AtMost(at, count, maxPlaceholders, "placeholders") || !c.AtMost(at, t.document.FixedSize(), maxRun, "bytes") {
		return nil, c.Errors
	}
	for _, f := range t.document.Fields {
		t.addBlank(&c, f, &spec.Run, at)
	}
	refuseControls(&c, &spec.Run, at.Child("run"))
	if len(c.Errors) > 0 {
		return nil, c.Errors
	}
	for _, name := range t.names {
		if t.uses[name] == 0 {
			c.Warn(at.Child("parameters", "properties", name), "has no effect; write {{ params.%s }} in the run, or remove it", name)
		}
	}
	t.warnings = c.Warnings
	return t, nil
}

// addBlank records a field with placeholders, or reports to c why it must not have them. root is the path of the spec.
func (t *Template) addBlank(c *strict.Checker, f placeholder.Field, run *v1alpha1.AgentRunSpec, root *field.Path) {
	b, err := newBlank(f, run, root)
	if err != nil {
		c.Problem(f.At, "%v", err)
		return
	}
	for i, name := range f.Keys {
		p := t.parameters[name]
		if p == nil {
			c.Problem(f.At, "has {{ params.%s }}, which is no parameter; declare it in parameters.properties, or %s", text.Line(name, 64), t.correction(name))
			continue
		}
		for _, value := range append([]any{p.Default}, p.Enum...) {
			if err := b.checkValue(i, Text(value)); err != nil {
				c.Problem(root.Child("parameters", "properties", name), "offers the value %.64q, which %v", Text(value), err)
			}
		}
	}
	t.blanks = append(t.blanks, b)
}

func (t *Template) correction(name string) string {
	if nearest, near := text.Nearest(name, t.names); near {
		return "write {{ params." + nearest + " }}"
	}
	return "remove it"
}

// refuseControls refuses the fields that steer one particular run.
func refuseControls(c *strict.Checker, run *v1alpha1.AgentRunSpec, at *field.Path) {
	if run.Cancel {
		c.Problem(at.Child("cancel"), "would end each run before it starts; remove it")
	}
	if run.Suspend {
		c.Problem(at.Child("suspend"), "would keep each run from starting, and a requester cannot resume it; remove it")
	}
	if run.ContinueFrom != nil {
		c.Problem(at.Child("continueFrom"), "would show an earlier run to every requester; remove it, and use continueFrom in an AgentRequest")
	}
}

// Parameters returns the template's parameters, ordered by name.
func (t *Template) Parameters() []Parameter {
	all := make([]Parameter, len(t.names))
	for i, name := range t.names {
		all[i] = t.parameters[name].Parameter
	}
	return all
}

// Warnings returns what is valid in the template, but probably a mistake.
func (t *Template) Warnings() []string { return t.warnings }

// Depends reports whether a field, or a field below it, has a placeholder. The path starts with the one given to Compile.
func (t *Template) Depends(path string) bool { return t.document.Depends(path) }

// Render checks parameters against the schema, applies the defaults and returns the run. at is the path of the parameters.
func (t *Template) Render(parameters *runtime.RawExtension, at *field.Path) (v1alpha1.RunTemplate, field.ErrorList) {
	values, errs := t.Decode(parameters, at)
	if len(errs) > 0 {
		return v1alpha1.RunTemplate{}, errs
	}
	return t.Fill(values, at)
}

// Fill is Render for values that Decode or Parse has returned.
func (t *Template) Fill(values map[string]any, at *field.Path) (v1alpha1.RunTemplate, field.ErrorList) {
	if errs := t.Check(values, at); len(errs) > 0 {
		return v1alpha1.RunTemplate{}, errs
	}
	run, err := t.substitute(t.texts(values))
	if err != nil {
		return run, field.ErrorList{field.InternalError(at, err)}
	}
	return run, nil
}

// Check returns the errors that Fill would, without the work of making the run.
func (t *Template) Check(values map[string]any, at *field.Path) field.ErrorList {
	var c strict.Checker
	texts, size := t.texts(values), t.document.FixedSize()
	for _, name := range t.names {
		if p := t.parameters[name]; p.Required && values[name] == nil {
			c.Required(at.Child(name), "give "+p.expected())
		}
		size += t.uses[name] * len(placeholder.Encode(texts[name]))
	}
	if size > maxRun {
		largest := slices.MaxFunc(t.names, func(a, b string) int { return t.uses[a]*len(texts[a]) - t.uses[b]*len(texts[b]) })
		c.Problem(at.Child(largest), "would make a run of %d bytes, and at most %d can be stored; shorten it", size, maxRun)
	}
	if len(c.Errors) > 0 {
		return c.Errors
	}
	for _, b := range t.blanks {
		if name, err := b.check(texts); err != nil {
			c.Problem(at.Child(name), "%v", err)
		}
	}
	return c.Errors
}

// Sample returns the run with one text in place of every placeholder, for checks of what no parameter changes.
func (t *Template) Sample(value string) (v1alpha1.RunTemplate, error) {
	texts := map[string]string{}
	for _, name := range t.names {
		texts[name] = value
	}
	return t.substitute(texts)
}

// texts returns the text of each parameter: its value, or else its default, or else nothing.
func (t *Template) texts(values map[string]any) map[string]string {
	texts := make(map[string]string, len(t.names))
	for name, p := range t.parameters {
		value := values[name]
		if value == nil {
			value = p.Default
		}
		texts[name] = Text(value)
	}
	return texts
}

func (t *Template) substitute(texts map[string]string) (v1alpha1.RunTemplate, error) {
	var rendered source
	if err := t.document.Render(texts, &rendered); err != nil {
		return v1alpha1.RunTemplate{}, err
	}
	if out := rendered.Run.Outputs; out != nil {
		out.Paths = withoutEmpty(out.Paths)
		if out.PullRequest != nil {
			out.PullRequest.Labels = withoutEmpty(out.PullRequest.Labels)
		}
	}
	return v1alpha1.RunTemplate{Metadata: rendered.RunMetadata, Spec: rendered.Run}, nil
}

// withoutEmpty removes the empty entries of a list. A list that loses all of its entries counts as unset.
func withoutEmpty(list []string) []string {
	kept := slices.DeleteFunc(list, func(entry string) bool { return entry == "" })
	if len(kept) == 0 && len(list) > 0 {
		return nil
	}
	return kept
}

// ForOwner returns a template as a batch or a schedule uses it. Their runs have no TTL, which could delete a run before it
// is counted. Scheduled runs are unattended unless the template says otherwise.
func ForOwner(spec *v1alpha1.AgentTemplateSpec, scheduled bool) *v1alpha1.AgentTemplateSpec {
	spec = spec.DeepCopy()
	spec.Run.TTLSecondsAfterFinished = nil
	if scheduled && spec.Run.Unattended == nil {
		spec.Run.Unattended = new(true)
	}
	return spec
}
