package main

import (
	"cmp"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

const preface = `<!-- Generated from config/crd by hack/apiref. Edit the comments in api/v1alpha1, and run make generate. -->

# API reference

Each field of each kind, as ` + "`kubectl explain`" + ` gives it. The constraints are those of the CRDs; admission checks more.

`

// object is a schema with fields, and the first path at which it occurs.
type object struct {
	path   string
	schema schema
}

// reference describes each object once, however many fields hold it.
type reference struct {
	page    strings.Builder
	objects []object
}

func render(crds []crd) string {
	var r reference
	r.page.WriteString(preface)
	for _, c := range crds {
		fmt.Fprintf(&r.page, "- %s\n", link(c.Spec.Names.Kind, c.Spec.Names.Kind))
	}
	for _, c := range crds {
		kind := c.Spec.Names.Kind
		fmt.Fprintf(&r.page, "\n## %s\n", kind)
		for _, version := range c.Spec.Versions {
			root := *version.Schema.OpenAPIV3Schema.DeepCopy()
			for _, standard := range []string{"apiVersion", "kind", "metadata"} {
				delete(root.Properties, standard)
			}
			fmt.Fprintf(&r.page, "\n%s\n\n`%s/%s`, scope %s. See [the manual](%s.md).\n",
				prose(root.Description), c.Spec.Group, version.Name, c.Spec.Scope, strings.ToLower(kind))
			if rules := constraints(root); len(rules) > 0 {
				fmt.Fprintf(&r.page, "\nConstraints: %s.\n", strings.Join(rules, "; "))
			}
			r.describe(object{kind, root})
		}
	}
	return r.page.String()
}

// describe writes the table of an object, and then the tables of the nested objects that have none yet.
func (r *reference) describe(o object) {
	known := len(r.objects)
	r.page.WriteString("\n| Field | Type | Description | Constraints |\n|---|---|---|---|\n")
	optional := slices.DeleteFunc(slices.Sorted(maps.Keys(o.schema.Properties)), func(name string) bool {
		return slices.Contains(o.schema.Required, name)
	})
	for _, name := range slices.Concat(o.schema.Required, optional) {
		field := o.schema.Properties[name]
		rules := append(constraints(field), messages(o.schema, name)...)
		if slices.Contains(o.schema.Required, name) {
			rules = slices.Insert(rules, 0, "required")
		}
		fmt.Fprintf(&r.page, "| `%s` | %s | %s | %s |\n",
			name, r.typeOf(o.path+"."+name, field), cell(prose(field.Description)), cell(strings.Join(slices.Compact(rules), "; ")))
	}
	for _, inner := range r.objects[known:] {
		fmt.Fprintf(&r.page, "\n### %s\n", inner.path)
		r.describe(inner)
	}
}

func (r *reference) typeOf(path string, s schema) string {
	switch {
	case s.Items != nil:
		return "list of " + r.typeOf(path, *s.Items.Schema)
	case s.AdditionalProperties != nil:
		return "map of " + r.typeOf(path, *s.AdditionalProperties.Schema)
	case len(s.Properties) > 0:
		return link("object", r.firstPath(object{path, s}))
	case s.XIntOrString:
		return "integer or string"
	case s.Format == "date-time":
		return "time"
	case s.Type == "":
		return "any"
	}
	return s.Type
}

func (r *reference) firstPath(o object) string {
	for _, seen := range r.objects {
		if reflect.DeepEqual(seen.schema.Properties, o.schema.Properties) && slices.Equal(seen.schema.Required, o.schema.Required) {
			return seen.path
		}
	}
	r.objects = append(r.objects, o)
	return o.path
}

func constraints(s schema) []string {
	var all []string
	if s.Default != nil {
		all = append(all, "default "+code(*s.Default))
	}
	if len(s.Enum) > 0 {
		var values []string
		for _, value := range s.Enum {
			values = append(values, code(value))
		}
		all = append(all, "one of "+strings.Join(values, ", "))
	}
	all = slices.Concat(all, bounds("value", s.Minimum, s.Maximum), bounds("length", s.MinLength, s.MaxLength),
		bounds("entries", s.MinItems, s.MaxItems), bounds("entries", s.MinProperties, s.MaxProperties))
	if s.Pattern != "" && !s.XIntOrString { // a quantity's pattern would tell a reader nothing
		all = append(all, "matches `"+s.Pattern+"`")
	}
	all = append(all, messages(s, "")...)
	if s.Items != nil {
		for _, rule := range constraints(*s.Items.Schema) {
			all = append(all, "each: "+rule)
		}
	}
	return all
}

// messages returns the messages of the schema's CEL rules about a field. The field "" stands for the whole object.
func messages(s schema, field string) []string {
	var all []string
	for _, rule := range s.XValidations {
		if about, _, _ := strings.Cut(strings.TrimPrefix(rule.FieldPath, "."), "."); about == field && rule.Message != "" {
			all = append(all, prose(rule.Message))
		}
	}
	return all
}

func bounds[N int64 | float64](what string, least, most *N) []string {
	number := func(n *N) string {
		return strings.TrimSuffix(strings.TrimRight(fmt.Sprintf("%f", float64(*n)), "0"), ".")
	}
	switch {
	case least != nil && most != nil:
		return []string{what + " " + number(least) + " to " + number(most)}
	case least != nil:
		return []string{what + " ≥ " + number(least)}
	case most != nil:
		return []string{what + " ≤ " + number(most)}
	}
	return nil
}

func link(label, heading string) string {
	return fmt.Sprintf("[%s](#%s)", label, strings.ToLower(strings.ReplaceAll(heading, ".", "")))
}

func code(value apiextensionsv1.JSON) string {
	return "`" + cmp.Or(strings.Trim(string(value.Raw), `"`), `""`) + "`"
}

var markup = strings.NewReplacer(`\`, `\\`, "*", `\*`, "<", `\<`, "[", `\[`, "__", `\_\_`, "$", `\$`)

// prose turns a Go comment into one line of Markdown that reads the same.
func prose(comment string) string { return markup.Replace(strings.Join(strings.Fields(comment), " ")) }

func cell(markdown string) string { return strings.ReplaceAll(markdown, "|", `\|`) }
