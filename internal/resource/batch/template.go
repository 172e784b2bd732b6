// Package batch reads the items of an AgentBatch from a file, and renders the batch's template into a run for each item. It
// does no I/O.
package batch

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/strict"
	"gatehouse.dev/gatehouse/internal/text"
)

var (
	placeholder = regexp.MustCompile(`\{\{\s*(.*?)\s*\}\}`)
	unclosed    = regexp.MustCompile(`\{\{\s*item\.`)
	// identityField is matched against the part of a path that follows the run's spec.
	identityField = regexp.MustCompile(`^\.(model|fallbackModels\[\d+\])\.identity\.`)
)

const (
	// literalBraces is the placeholder that stands for "{{".
	literalBraces = `"{{"`
	// maxRun is more than an API server stores.
	maxRun = 2 << 20
)

// Template is a run whose texts have placeholders.
type Template struct {
	at *field.Path
	// pieces is the run as JSON, split at each placeholder. placeholderKeys has the item's key for each split.
	pieces, placeholderKeys []string
	// uses maps each key of an item to the first field that uses it. variableFields lists all fields with a placeholder.
	uses           map[string]*field.Path
	variableFields []string
}

// Compile finds and checks the placeholders of a template. at is the template's path in its manifest.
func Compile(source v1alpha1.RunTemplate, at *field.Path) (*Template, field.ErrorList) {
	encoded, err := json.Marshal(source)
	if err != nil {
		return nil, field.ErrorList{field.InternalError(at, err)}
	}
	var tree any
	decoder := json.NewDecoder(bytes.NewReader(encoded))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil {
		return nil, field.ErrorList{field.InternalError(at, err)}
	}
	var c strict.Checker
	t, cut := &Template{at: at, uses: map[string]*field.Path{}}, "("+rand.Text()+")"
	// rewrite and Marshal both visit an object's keys in sorted order, so placeholderKeys lines up with pieces.
	encoded, err = json.Marshal(rewrite(tree, at, func(at *field.Path, value string, isKey bool) string {
		if unclosed.MatchString(placeholder.ReplaceAllString(value, " _")) {
			c.Problem(at, "has a placeholder that is not closed; write {{ item.KEY }} on one line")
		}
		return placeholder.ReplaceAllStringFunc(value, func(match string) string {
			name := placeholder.FindStringSubmatch(match)[1]
			t.addPlaceholder(&c, at, name, isKey)
			if name == literalBraces || isKey {
				return "{{"
			}
			t.placeholderKeys = append(t.placeholderKeys, strings.TrimPrefix(name, "item."))
			return cut
		})
	}))
	if err != nil {
		return nil, field.ErrorList{field.InternalError(at, err)}
	}
	t.pieces = strings.Split(string(encoded), cut)
	return t, c.Errors
}

// addPlaceholder records that the field at uses a placeholder, or reports to c why the field must not.
func (t *Template) addPlaceholder(c *strict.Checker, at *field.Path, name string, isKey bool) {
	switch key, isItem := strings.CutPrefix(name, "item."); {
	case isKey:
		c.Problem(at, "has a placeholder in a key; an item gives only values")
	case name == literalBraces:
	case !isItem || key == "":
		c.Problem(at, `has the unknown placeholder {{ %s }}; write {{ item.KEY }}, or {{ "{{" }} for the braces themselves`, text.Line(name, 64))
	case at.String() == t.at.Child("spec", "verify", "command").String():
		c.Problem(at, `would have the shell read an item's text; put it in toolbox.env, and write "$NAME" here`)
	case t.inIdentity(at):
		c.Problem(at, "would let an item choose whom the run signs in as; write it out, and use one batch for each identity")
	default:
		t.variableFields = append(t.variableFields, at.String())
		if t.uses[key] == nil {
			t.uses[key] = at
		}
	}
}

// inIdentity reports whether a field is part of a model's identity.
func (t *Template) inIdentity(at *field.Path) bool {
	return identityField.MatchString(strings.TrimPrefix(at.String(), t.at.Child("spec").String()))
}

// rewrite returns a copy of a JSON value in which change has replaced each string. It also calls change for each key, and
// ignores that result.
func rewrite(value any, at *field.Path, change func(at *field.Path, value string, isKey bool) string) any {
	switch value := value.(type) {
	case string:
		return change(at, value, false)
	case []any:
		list := make([]any, len(value))
		for i, element := range value {
			list[i] = rewrite(element, at.Index(i), change)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for _, key := range slices.Sorted(maps.Keys(value)) {
			change(at, key, true)
			object[key] = rewrite(value[key], at.Child(key), change)
		}
		return object
	}
	return value
}

// Depends reports whether a field, or a field below it, has a placeholder.
func (t *Template) Depends(path string) bool {
	return slices.ContainsFunc(t.variableFields, func(variable string) bool {
		return variable == path || strings.HasPrefix(variable, path+".") || strings.HasPrefix(variable, path+"[")
	})
}

// Check returns the first reason why the items cannot be run with the template.
func (t *Template) Check(items []v1alpha1.BatchItem) error {
	return t.check(items, func(i int) string { return fmt.Sprint("item ", i) })
}

// keys returns the keys of an item that the template uses, in order.
func (t *Template) keys() []string {
	return slices.Sorted(maps.Keys(t.uses))
}

// check is Check, with a function that names an item in errors.
func (t *Template) check(items []v1alpha1.BatchItem, describe func(item int) string) error {
	if len(items) > MaxItems {
		return fmt.Errorf("there are %d items; split them into batches of at most %d", len(items), MaxItems)
	}
	named, keys := map[string]int{}, t.keys()
	times := map[string]int{}
	for _, key := range t.placeholderKeys {
		times[key]++
	}
	for i, item := range items {
		size := 0
		for _, key := range keys {
			size += times[key] * len(item[key])
			if size > maxRun {
				return fmt.Errorf("%s would make a run too large to store; shorten its %.64q", describe(i), key)
			}
			if _, given := item[key]; !given {
				return fmt.Errorf("%s has no key %.64q, which %s uses; %s", describe(i), key, t.uses[key], adviseOnKey(key, slices.Sorted(maps.Keys(item)), keys))
			}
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

// Render returns an item's run. Values are inserted as text, so a placeholder within a value is not expanded.
func (t *Template) Render(item v1alpha1.BatchItem) (run v1alpha1.RunTemplate, err error) {
	encoded := []byte(t.pieces[0])
	for i, key := range t.placeholderKeys {
		quoted, _ := json.Marshal(item[key]) // a string always encodes
		encoded = append(append(encoded, quoted[1:len(quoted)-1]...), t.pieces[i+1]...)
	}
	err = json.Unmarshal(encoded, &run)
	return run, err
}
