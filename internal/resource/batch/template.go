// Package batch reads the items of an AgentBatch from a file, and renders the batch's template into a run for each item. It
// does no I/O.
package batch

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/placeholder"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

var (
	syntax = placeholder.Syntax{Prefix: "item.", Example: "{{ item.KEY }}", Giver: "an item"}
	// identityField is matched against the part of a path that follows the run's spec.
	identityField = regexp.MustCompile(`^\.(model|fallbackModels\[\d+\])\.identity\.`)
)

// maxRun is more than an API server stores.
const maxRun = 2 << 20

// Template is a run whose texts have placeholders.
type Template struct {
	document *placeholder.Document
	// uses maps each key of an item to the first field that uses it.
	uses map[string]*field.Path
	// named is set in place of the other fields if the batch names an AgentTemplate.
	named *namedTemplate
}

// Compile finds and checks the placeholders of a template. at is the template's path in its manifest.
func Compile(source v1alpha1.RunTemplate, at *field.Path) (*Template, field.ErrorList) {
	document, errs := placeholder.Compile(source, at, syntax)
	t, c := &Template{document: document, uses: map[string]*field.Path{}}, strict.Checker{Errors: errs}
	for _, f := range document.Fields {
		switch path := strings.TrimPrefix(f.At.String(), at.Child("spec").String()); {
		case path == ".verify.command":
			c.Problem(f.At, `would have the shell read an item's text; put it in toolbox.env, and write "$NAME" here`)
		case strings.HasPrefix(path, ".harness."):
			c.Problem(f.At, "would let an item choose the harness or its image; write it out, and use one batch for each")
		case identityField.MatchString(path):
			c.Problem(f.At, "would let an item choose whom the run signs in as; write it out, and use one batch for each identity")
		}
		for _, key := range f.Keys {
			if t.uses[key] == nil {
				t.uses[key] = f.At
			}
		}
	}
	return t, c.Errors
}

// Depends reports whether a field, or a field below it, has a placeholder.
func (t *Template) Depends(path string) bool {
	if t.named != nil {
		return t.named.Depends(path)
	}
	return t.document.Depends(path)
}

// Check returns the first reason why the items cannot be run with the template.
func (t *Template) Check(items []v1alpha1.BatchItem) error {
	return t.check(items, func(i int) string { return fmt.Sprint("item ", i) })
}

// keys returns the keys of an item that the template uses, in order.
func (t *Template) keys() []string {
	if t.named != nil {
		return slices.Clone(t.named.names)
	}
	return slices.Sorted(maps.Keys(t.uses))
}

// check is Check, with a function that names an item in errors.
func (t *Template) check(items []v1alpha1.BatchItem, describe func(item int) string) error {
	if len(items) > MaxItems {
		return fmt.Errorf("there are %d items; split them into batches of at most %d", len(items), MaxItems)
	}
	named, checkItem := map[string]int{}, t.itemChecker()
	for i, item := range items {
		if err := checkItem(item); err != nil {
			return fmt.Errorf("%s %w", describe(i), err)
		}
		if name, given := item[nameKey]; given {
			if first, taken := named[name]; taken {
				return fmt.Errorf("%s and %s are both named %.64q; rename or remove one", describe(first), describe(i), name)
			}
			named[name] = i
		}
	}
	return nil
}

// itemChecker returns a function that checks one item after another. Its error is worded to follow the item's name.
func (t *Template) itemChecker() func(v1alpha1.BatchItem) error {
	if t.named != nil {
		harmless := map[string]bool{}
		return func(item v1alpha1.BatchItem) error { return t.named.check(item, harmless) }
	}
	keys, times := t.keys(), t.document.Uses()
	return func(item v1alpha1.BatchItem) error {
		size := 0
		for _, key := range keys {
			size += times[key] * len(item[key])
			if size > maxRun {
				return fmt.Errorf("would make a run too large to store; shorten its %.64q", key)
			}
			if _, given := item[key]; !given {
				return fmt.Errorf("has no key %.64q, which %s uses; %s", key, t.uses[key], adviseOnKey(key, slices.Sorted(maps.Keys(item)), keys))
			}
		}
		return nil
	}
}

// Render returns an item's run. Values are inserted as text, so a placeholder within a value is not expanded.
func (t *Template) Render(item v1alpha1.BatchItem) (run v1alpha1.RunTemplate, err error) {
	if t.named != nil {
		return t.named.render(item)
	}
	err = t.document.Render(item, &run)
	return run, err
}
