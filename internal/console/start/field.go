package start

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/resource/runtemplate"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	// fieldPrefix keeps a parameter's name apart from the form's own fields.
	fieldPrefix = "param."
	// maxLine is the longest text that is asked for on one line, if it could have several.
	maxLine = 100
)

// The controls that are no <input> of that type.
const (
	textArea = "textarea"
	dropDown = "select"
	radios   = "radio"
)

var (
	formatControls = map[string]string{"date": "date", "email": "email", "uri": "url"}

	// boundWords puts each bound into words, in this order.
	boundWords = []struct{ keyword, before, after string }{
		{"minLength", "at least ", " characters"}, {"maxLength", "at most ", " characters"},
		{"minimum", "at least ", ""}, {"exclusiveMinimum", "above ", ""}, {"maximum", "at most ", ""}, {"exclusiveMaximum", "below ", ""},
	}
)

// field asks for one parameter.
type field struct {
	runtemplate.Parameter
	limits  runtemplate.Limits
	options []option
	// initial is what the control holds until the person changes it, and value is what it holds now.
	initial, value string
	problem        string
}

// option is a choice. The browser sends its value, which stands for its text.
type option struct{ value, label, text string }

func newField(p runtemplate.Parameter, limits runtemplate.Limits) *field {
	f := &field{Parameter: p, limits: limits}
	choices := p.Enum
	if choices == nil && p.Type == "boolean" {
		choices = []any{true, false}
	}
	for _, choice := range choices {
		f.options = append(f.options, newOption(choice))
	}
	switch {
	case choices == nil:
		// This is the default as a browser sends it back from the page.
		f.initial = text.EscapeProse(strings.ReplaceAll(runtemplate.Text(p.Default), "\r\n", "\n"))
	case p.Default != nil:
		f.initial = newOption(p.Default).value
	case !p.Required:
		f.options = slices.Insert(f.options, 0, option{label: "Not set"})
	case len(choices) == 1:
		f.initial = f.options[0].value
	case f.control() == dropDown:
		f.options = slices.Insert(f.options, 0, option{label: "Choose…"})
	}
	f.value = f.initial
	return f
}

// newOption quotes a value that is empty, or that a page or a browser might change.
func newOption(choice any) option {
	written := runtemplate.Text(choice)
	o := option{value: written, label: text.Name(written), text: written}
	if quoted := strconv.QuoteToASCII(written); written == "" || quoted != `"`+written+`"` {
		o.value = quoted
	}
	switch choice {
	case true:
		o.label = "Yes"
	case false:
		o.label = "No"
	case "":
		o.label = "(empty)"
	}
	return o
}

// given returns the parameter's text. An optional field that was left as it was gives none.
func (f *field) given() (written string, given bool) {
	switch {
	case f.value == f.initial && !f.Required:
		return "", false
	case f.options != nil:
		if i := slices.IndexFunc(f.options, func(o option) bool { return o.value == f.value }); i >= 0 {
			return f.options[i].text, f.value != ""
		}
		return f.value, f.value != ""
	case strings.TrimSpace(f.value) == "":
		// Emptying a text is the way to do without its default.
		return "", f.Type == "string" && f.initial != ""
	case f.limits.Word:
		return strings.TrimSpace(f.value), true // A phone's keyboard adds a space.
	}
	return f.value, true
}

func (f *field) control() string {
	most, bounded := f.limits.Bounds["maxLength"]
	switch {
	case f.Type == "boolean":
		return radios
	case f.options != nil:
		return dropDown
	case f.Type != "string":
		return "number"
	case formatControls[f.limits.Format] != "":
		return formatControls[f.limits.Format]
	case (f.limits.OneLine || bounded && most <= maxLine) && !strings.Contains(f.initial+f.value, "\n"):
		return "text"
	}
	return textArea
}

func (f *field) id() string { return "param-" + f.Name }

// attributes has no maxlength, at which a browser would cut pasted text unseen, and no pattern, as the syntax differs.
func (f *field) attributes() templ.Attributes {
	a := templ.Attributes{"id": f.id(), "name": fieldPrefix + f.Name, "required": f.Required, "aria-describedby": "about-" + f.Name}
	if f.problem != "" {
		a["aria-invalid"] = "true"
	}
	if f.limits.OneLine {
		a["autocapitalize"], a["spellcheck"] = "none", "false"
	}
	if f.control() != "number" {
		return a
	}
	least, hasLeast := f.limits.Bounds["minimum"]
	a["step"] = "any"
	if f.Type == "integer" {
		a["step"], least = "1", math.Ceil(least) // The steps start at min.
	}
	if hasLeast {
		a["min"] = runtemplate.Text(least)
	}
	if most, hasMost := f.limits.Bounds["maximum"]; hasMost {
		a["max"] = runtemplate.Text(most)
	}
	return a
}

// rules says what the value must keep to, and its default.
func (f *field) rules() string {
	var parts []string
	if f.options == nil {
		if kind := map[string]string{"integer": "a whole number", "number": "a number"}[f.Type]; kind != "" {
			parts = append(parts, kind)
		}
		if f.limits.Format != "" && f.control() != "date" {
			parts = append(parts, "such as "+f.limits.Example)
		}
		for _, words := range boundWords {
			if bound, given := f.limits.Bounds[words.keyword]; given {
				parts = append(parts, words.before+runtemplate.Text(bound)+words.after)
			}
		}
		if f.limits.Pattern != "" {
			parts = append(parts, "must match "+text.Line(f.limits.Pattern, 200))
		}
	}
	if f.Default != nil {
		parts = append(parts, "default: "+text.Start(newOption(f.Default).label, maxLine))
	}
	return view.Capitalize(strings.Join(parts, " · "))
}
