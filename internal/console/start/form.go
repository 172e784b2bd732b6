package start

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	fieldpath "k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/web"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/text"
)

// form asks for a template's parameters.
type form struct {
	template client.Template
	// token tells this form from others that the person has opened.
	token  string
	fields []*field
	// leftOver has what was typed for parameters that the template does not have.
	leftOver map[string]string

	// refusal says that the person may not start runs here, and problem why a post started none.
	refusal, problem error
	warnings         []string
}

// newForm returns the form with what was typed, and elsewhere the defaults. The required fields come first.
func newForm(template client.Template, token string, typed map[string]string) *form {
	f := &form{template: template, token: token, leftOver: maps.Clone(typed)}
	var optional []*field
	for _, p := range template.Compiled.Parameters() {
		next := newField(p, template.Compiled.Limits(p.Name))
		if value, posted := typed[p.Name]; posted {
			next.value = value
		}
		delete(f.leftOver, p.Name)
		if p.Required {
			f.fields = append(f.fields, next)
		} else {
			optional = append(optional, next)
		}
	}
	f.fields = append(f.fields, optional...)
	return f
}

// version identifies the template as it is shown.
func (f *form) version() string {
	return fmt.Sprintf("%s/%d", f.template.Object.UID, f.template.Object.Generation)
}

// warned identifies the warnings that are shown.
func (f *form) warned() string { return digest(slices.Sorted(slices.Values(f.warnings))) }

func (f *form) page(status int) web.Page {
	return web.Page{Title: "Start " + f.template.Object.Name, Section: consolepath.Runs, Status: status, Body: formPage(f)}
}

// parameters returns the values for a request, or nil for none. It gives each field that is wrong its problem.
func (f *form) parameters() (*runtime.RawExtension, error) {
	if len(f.leftOver) > 0 {
		return nil, fmt.Errorf("the template has no parameter %s: check the form, and start the run again", text.List(slices.Sorted(maps.Keys(f.leftOver)), 5, text.Name))
	}
	values, byPath, root := map[string]any{}, map[string]*field{}, fieldpath.NewPath("parameters")
	for _, each := range f.fields {
		byPath[root.Child(each.Name).String()] = each
		written, given := each.given()
		if !given {
			if each.Required {
				each.problem = "This is required"
			}
			continue
		}
		// Parse stops at its first error, so it gets one parameter at a time.
		parsed, err := f.template.Compiled.Parse(map[string]string{each.Name: written})
		if err != nil {
			each.problem = "This " + errors.Unwrap(err).Error()
		}
		maps.Copy(values, parsed)
	}
	if len(f.wrong()) == 0 {
		for _, err := range f.template.Compiled.Check(values, root) {
			byPath[err.Field].problem = "This " + err.Detail
		}
	}
	if wrong := f.wrong(); len(wrong) > 0 {
		return nil, fmt.Errorf("nothing was started: correct the value of %s", text.List(wrong, 10, text.Name))
	}
	if len(values) == 0 {
		return nil, nil
	}
	encoded, err := json.Marshal(values)
	return &runtime.RawExtension{Raw: encoded}, err
}

func (f *form) wrong() (names []string) {
	for _, each := range f.fields {
		if each.problem != "" {
			names = append(names, each.Name)
		}
	}
	return names
}
