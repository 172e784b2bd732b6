package strict

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/text"
)

// Checker collects the errors and warnings of a decoded document, so that a user sees all of them at once.
type Checker struct {
	Errors field.ErrorList
	// DeadEntries can never match. They are errors in a new document, and warnings in a stored document.
	DeadEntries field.ErrorList
	Warnings    []string
}

// Problem adds an error that does not repeat the field's value.
func (c *Checker) Problem(path *field.Path, format string, args ...any) {
	c.Errors = append(c.Errors, Problem(path, format, args...))
}

// Invalid adds an error that shows the wrong value and the fix.
func (c *Checker) Invalid(path *field.Path, value, fix string) {
	c.Errors = append(c.Errors, field.Invalid(path, text.Cut(value, 200), fix))
}

// Dead adds an entry that can never match, with its fix. The caller still compiles the entry, so that a stored document
// keeps its meaning.
func (c *Checker) Dead(path *field.Path, value, fix string) {
	c.DeadEntries = append(c.DeadEntries, field.Invalid(path, text.Cut(value, 200), fix))
}

// Required adds an error for a missing field, with what to write there.
func (c *Checker) Required(path *field.Path, fix string) {
	c.Errors = append(c.Errors, field.Required(path, fix))
}

// Warn adds a warning about a field that is valid but probably a mistake. The message follows the field's path.
func (c *Checker) Warn(path *field.Path, format string, args ...any) {
	c.Warnings = append(c.Warnings, text.Line(path.String()+" "+fmt.Sprintf(format, args...), 500))
}

// AtMost reports whether a count is within its limit, and adds an error if not.
func (c *Checker) AtMost(path *field.Path, count, limit int, what string) bool {
	if count > limit {
		c.Problem(path, "has %d %s; at most %d are allowed", count, what, limit)
	}
	return count <= limit
}

// OneOf adds an error if a value is set and is not among the valid values. It returns the value.
func OneOf[S ~string](c *Checker, path *field.Path, value S, valid []S) S {
	if value != "" && !slices.Contains(valid, value) {
		c.Invalid(path, string(value), text.Suggest(value, valid))
	}
	return value
}

// MaxItems is the length of the longest list that Each and Condition accept.
const MaxItems = 1000

// Each compiles the items of a list. The result is nil only if the list is.
func Each[In, Out any](c *Checker, path *field.Path, items []In, compile func(*field.Path, In) Out) []Out {
	if items == nil || !c.AtMost(path, len(items), MaxItems, "entries") {
		return nil
	}
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = compile(path.Index(i), item)
	}
	return out
}

// Condition is Each for a list in a rule. Such a list may be absent but not empty, since an empty condition could be read as
// either always or never.
func Condition[In, Out any](c *Checker, path *field.Path, items []In, compile func(*field.Path, In) Out) []Out {
	if items != nil && len(items) == 0 {
		c.Problem(path, "is an empty list; add to it, or remove it")
	}
	return Each(c, path, items, compile)
}
