package strict

import (
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/text"
)

// Checker gathers all the mistakes in a decoded document, and what is valid but probably not meant.
type Checker struct {
	Errors field.ErrorList
	// DeadEntries are refused in a new document, and only warned of in one that is already stored.
	DeadEntries field.ErrorList
	Warnings    []string
}

// Problem notes a mistake in a field whose value is not worth repeating.
func (c *Checker) Problem(path *field.Path, format string, args ...any) {
	c.Errors = append(c.Errors, Problem(path, format, args...))
}

// Invalid notes a wrong value, and how to mend it.
func (c *Checker) Invalid(path *field.Path, value, fix string) {
	c.Errors = append(c.Errors, field.Invalid(path, text.Cut(value, 200), fix))
}

// Dead notes an entry that can never match, and the form that works. The caller still compiles the
// entry, so that a stored document keeps its meaning.
func (c *Checker) Dead(path *field.Path, value, fix string) {
	c.DeadEntries = append(c.DeadEntries, field.Invalid(path, text.Cut(value, 200), fix))
}

// Required notes a missing field, and what to write there.
func (c *Checker) Required(path *field.Path, fix string) {
	c.Errors = append(c.Errors, field.Required(path, fix))
}

// Warn notes something about a field that is probably not meant. The format continues its name.
func (c *Checker) Warn(path *field.Path, format string, args ...any) {
	c.Warnings = append(c.Warnings, text.Line(path.String()+" "+fmt.Sprintf(format, args...), 500))
}

// AtMost reports whether a count is within its limit, and notes a mistake if not.
func (c *Checker) AtMost(path *field.Path, count, limit int, what string) bool {
	if count > limit {
		c.Problem(path, "has %d %s; at most %d are allowed", count, what, limit)
	}
	return count <= limit
}

// OneOf checks a value, if there is one, against the valid ones, and returns it.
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

// Condition is Each for a list in a rule. That may be absent but not empty, since an empty condition
// could be read as either always or never.
func Condition[In, Out any](c *Checker, path *field.Path, items []In, compile func(*field.Path, In) Out) []Out {
	if items != nil && len(items) == 0 {
		c.Problem(path, "is an empty list; add to it, or remove it")
	}
	return Each(c, path, items, compile)
}
