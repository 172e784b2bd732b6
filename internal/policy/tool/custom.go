package tool

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// WithParameters returns a copy of the tool with a JSON Schema that a user wrote. A nil schema accepts any object.
func (t Tool) WithParameters(raw []byte) (Tool, error) {
	if raw == nil {
		raw = []byte(`{"type": "object"}`)
	}
	var err error
	if t.schema, err = CompileSchema(raw); err != nil {
		return Tool{}, err
	}
	if t.Parameters().Type != "object" {
		return Tool{}, errors.New("must have type: object, as arguments are always an object")
	}
	return t, nil
}

// CompileSchema checks and resolves a JSON Schema that a user wrote. An error is worded to follow the name of the
// schema's field.
func CompileSchema(raw []byte) (*jsonschema.Resolved, error) {
	schema := &jsonschema.Schema{}
	if err := json.Unmarshal(raw, schema); err != nil {
		return nil, fmt.Errorf("is not a JSON Schema: %w", err)
	}
	if err := checkSchema(schema, schema); err != nil {
		return nil, err
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("is not a usable JSON Schema: %w", err)
	}
	return resolved, nil
}

var jsonTypes = []string{"array", "boolean", "integer", "null", "number", "object", "string"}

// checkSchema refuses keywords that the validator would silently ignore, and references that would make it loop
// forever.
func checkSchema(root, s *jsonschema.Schema) error {
	for keyword := range s.Extra {
		if !strings.HasPrefix(keyword, "x-") {
			return fmt.Errorf("has the unknown keyword %.64q; correct it, or start it with x-", keyword)
		}
	}
	for _, name := range append(slices.Clone(s.Types), s.Type) {
		if name != "" && !slices.Contains(jsonTypes, name) {
			return fmt.Errorf("has the unknown type %.64q; use one of %s", name, strings.Join(jsonTypes, ", "))
		}
	}
	if s.DynamicRef != "" || s.ID != "" && s != root || s.Ref != "" && definition(root, s.Ref) == nil {
		return errors.New("may refer only to its own definitions, as #/$defs/NAME")
	}
	if s.Ref != "" && refersInPlace(definition(root, s.Ref)) {
		return fmt.Errorf("refers to %.64q, which is itself made of references; write one of them out", s.Ref)
	}
	for _, child := range subschemas(s) {
		if err := checkSchema(root, child); err != nil {
			return err
		}
	}
	return nil
}

func definition(root *jsonschema.Schema, ref string) *jsonschema.Schema {
	if name, found := strings.CutPrefix(ref, "#/$defs/"); found {
		return root.Defs[name]
	}
	if name, found := strings.CutPrefix(ref, "#/definitions/"); found {
		return root.Definitions[name]
	}
	return nil
}

// refersInPlace reports whether a schema applies a reference to the value itself, and not to a part of the value.
// Such a definition could recurse forever.
func refersInPlace(s *jsonschema.Schema) bool {
	if s == nil {
		return false
	}
	inPlace := slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{s.Not, s.If, s.Then, s.Else},
		slices.Collect(maps.Values(s.DependentSchemas)), slices.Collect(maps.Values(s.DependencySchemas)))
	return s.Ref != "" || slices.ContainsFunc(inPlace, refersInPlace)
}

// subschemas returns the schemas directly within s, under whichever keyword.
func subschemas(s *jsonschema.Schema) []*jsonschema.Schema {
	var all []*jsonschema.Schema
	for _, value := range reflect.ValueOf(*s).Fields() {
		switch value := value.Interface().(type) {
		case *jsonschema.Schema:
			all = append(all, value)
		case []*jsonschema.Schema:
			all = append(all, value...)
		case map[string]*jsonschema.Schema:
			all = slices.AppendSeq(all, maps.Values(value))
		}
	}
	return slices.DeleteFunc(all, func(child *jsonschema.Schema) bool { return child == nil })
}
