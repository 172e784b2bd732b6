package tool

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// maxIndirections bounds the way from a schema to the one that describes its fields.
const maxIndirections = 16

// nulls finds the nulls in a call's arguments that its schema does not take.
type nulls struct {
	root *jsonschema.Schema
	// taken remembers the answers of takes, which keeps a schema of many references from taking long.
	taken map[*jsonschema.Schema]bool
}

// omitNulls removes from args, at any depth, each optional field that is null against its schema, as
// models often fill in every field. It returns the names of the required ones, which stay.
func (t Tool) omitNulls(args Args) (required []string) {
	n := nulls{root: cmp.Or(t.shown, t.schema.Schema())}
	return n.omit(n.root, args, "")
}

func (n *nulls) omit(s *jsonschema.Schema, value any, at string) (required []string) {
	if s = n.shape(s); s == nil {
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
		for name := range value {
			switch field := s.Properties[name]; {
			case value[name] != nil:
				required = append(required, n.omit(field, value[name], at+name)...)
			case n.takes(field):
			case slices.Contains(s.Required, name):
				required = append(required, at+name)
			default:
				delete(value, name)
			}
		}
	}
	return required
}

// shape follows references, and alternatives of which only one is not null, to the schema that has the fields or items.
func (n *nulls) shape(s *jsonschema.Schema) *jsonschema.Schema {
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

// takes reports whether a schema lets a value be null. One that says nothing against it does.
func (n *nulls) takes(s *jsonschema.Schema) bool {
	if s == nil || s.Extra["nullable"] == true {
		return true
	}
	if known, asked := n.taken[s]; asked {
		return known
	}
	if n.taken == nil {
		n.taken = map[*jsonschema.Schema]bool{}
	}
	n.taken[s] = true // for a reference that leads back here
	oneTakes := func(parts []*jsonschema.Schema) bool { return len(parts) == 0 || slices.ContainsFunc(parts, n.takes) }
	takes := (s.Type == "" || s.Type == "null") && (s.Types == nil || slices.Contains(s.Types, "null")) &&
		(s.Enum == nil || slices.Contains(s.Enum, nil)) && (s.Const == nil || *s.Const == nil) &&
		n.takes(definition(n.root, s.Ref)) && oneTakes(s.AnyOf) && oneTakes(s.OneOf) &&
		!slices.ContainsFunc(s.AllOf, func(part *jsonschema.Schema) bool { return !n.takes(part) })
	n.taken[s] = takes
	return takes
}
