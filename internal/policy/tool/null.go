package tool

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxIndirections limits how many references and alternatives are followed to reach the schema of an object or an
// array.
const maxIndirections = 16

// nullFinder finds the nulls in a call's arguments that the schema does not accept.
type nullFinder struct {
	root *jsonschema.Schema
	// accepted caches the results of acceptsNull, so that a schema with many references stays cheap.
	accepted map[*jsonschema.Schema]bool
}

// omitNulls removes from args, at any depth, each optional field that is null although its schema does not accept
// null. Models often fill in every field. It returns the names of the required fields that are null, and leaves
// those in place.
func (t Tool) omitNulls(args Args) (required []string) {
	n := nullFinder{root: cmp.Or(t.shown, t.schema.Schema())}
	return n.omit(n.root, args, "")
}

func (n *nullFinder) omit(s *jsonschema.Schema, value any, at string) (required []string) {
	switch value.(type) {
	case []any, map[string]any:
	default:
		return nil // a scalar has no fields, so its schema need not be resolved
	}
	s = n.containerSchema(s)
	if s == nil {
		return nil
	}
	switch value := value.(type) {
	case []any:
		for i := len(s.PrefixItems); i < len(value); i++ {
			required = append(required, n.omit(s.Items, value[i], fmt.Sprintf("%s[%d]", at, i))...)
		}
	case map[string]any:
		if at != "" {
			at += "."
		}
		for name, given := range value {
			switch field := s.Properties[name]; {
			case given != nil:
				required = append(required, n.omit(field, given, at+name)...)
			case n.acceptsNull(field):
			case slices.Contains(s.Required, name):
				required = append(required, at+name)
			default:
				delete(value, name)
			}
		}
	}
	return required
}

// containerSchema follows references, and alternatives of which only one is not null, to the schema that has the fields or items.
func (n *nullFinder) containerSchema(s *jsonschema.Schema) *jsonschema.Schema {
	for range maxIndirections {
		if s == nil || s.Properties != nil || s.Items != nil {
			return s
		}
		parts := slices.DeleteFunc(slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{definition(n.root, s.Ref)}),
			func(part *jsonschema.Schema) bool { return part == nil || part.Type == "null" })
		if len(parts) != 1 {
			return nil
		}
		s = parts[0]
	}
	return nil
}

// acceptsNull reports whether a schema accepts null. A schema without constraints does.
func (n *nullFinder) acceptsNull(s *jsonschema.Schema) bool {
	if s == nil || s.Extra["nullable"] == true {
		return true
	}
	if known, asked := n.accepted[s]; asked {
		return known
	}
	if n.accepted == nil {
		n.accepted = map[*jsonschema.Schema]bool{}
	}
	n.accepted[s] = true // for a reference that leads back here
	anyAccepts := func(parts []*jsonschema.Schema) bool {
		return len(parts) == 0 || slices.ContainsFunc(parts, n.acceptsNull)
	}
	acceptsNull := (s.Type == "" || s.Type == "null") && (s.Types == nil || slices.Contains(s.Types, "null")) &&
		(s.Enum == nil || slices.Contains(s.Enum, nil)) && (s.Const == nil || *s.Const == nil) &&
		n.acceptsNull(definition(n.root, s.Ref)) && anyAccepts(s.AnyOf) && anyAccepts(s.OneOf) &&
		!slices.ContainsFunc(s.AllOf, func(part *jsonschema.Schema) bool { return !n.acceptsNull(part) })
	n.accepted[s] = acceptsNull
	return acceptsNull
}
