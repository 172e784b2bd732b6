package tool

import (
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	maxMCPSchema    = 64 << 10
	maxOutlineDepth = 16
)

// mcpSchema reads the schema of an MCP tool, which the user cannot correct. The model is shown the whole schema,
// unless a provider would refuse it. Arguments are validated only against an outline, so that a hostile schema
// cannot make validation slow. The server validates the rest.
func mcpSchema(value any) (shown *jsonschema.Schema, checked *jsonschema.Resolved, err error) {
	raw, _ := json.Marshal(value) // it came from JSON
	if len(raw) > maxMCPSchema {
		return nil, nil, fmt.Errorf("is larger than %d KiB", maxMCPSchema>>10)
	}
	if checked, err = asArguments(outline(value, maxOutlineDepth)).Resolve(nil); err != nil {
		return nil, nil, fmt.Errorf("is not usable: %w", err)
	}
	return cmp.Or(forProviders(raw), checked.Schema()), checked, nil
}

// forProviders returns the schema in a form that providers accept, or nil if there is none.
func forProviders(raw []byte) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	if err := json.Unmarshal(raw, s); err != nil {
		return nil
	}
	if usable := sanitize(asArguments(s)); !usable {
		return nil
	}
	if _, err := s.Resolve(nil); err != nil {
		return nil
	}
	return s
}

// asArguments makes the top level of a schema a plain object with properties, as providers require.
func asArguments(s *jsonschema.Schema) *jsonschema.Schema {
	if s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	// Keep the names and descriptions of the properties in the alternatives, which are removed below.
	for _, part := range slices.Concat(s.AllOf, s.AnyOf, s.OneOf, []*jsonschema.Schema{definition(s, s.Ref)}) {
		if part == nil {
			continue
		}
		for name, property := range part.Properties {
			if s.Properties[name] == nil {
				s.Properties[name] = &jsonschema.Schema{}
				if property != nil {
					s.Properties[name].Description = property.Description
				}
			}
		}
	}
	s.Type, s.Types, s.Schema, s.Ref = "object", nil, "", ""
	s.AllOf, s.AnyOf, s.OneOf, s.Not, s.Enum, s.Const = nil, nil, nil, nil, nil, nil
	return s
}

// sanitize removes the patterns that Go cannot compile, and reports whether every type in the schema is a JSON type.
func sanitize(s *jsonschema.Schema) bool {
	if _, err := regexp.Compile(s.Pattern); err != nil {
		s.Pattern = ""
	}
	unknown := func(name string) bool { return name != "" && !slices.Contains(jsonTypes, name) }
	if unknown(s.Type) || slices.ContainsFunc(s.Types, unknown) {
		return false
	}
	for _, child := range subschemas(s) {
		if usable := sanitize(child); !usable {
			return false
		}
	}
	return true
}

// outline keeps only the keywords that are well formed and need no references. It accepts every value that the
// schema accepts.
func outline(value any, depth int) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	keywords, _ := value.(map[string]any)
	if depth == 0 {
		return s
	}
	s.Description, _ = keywords["description"].(string)
	if keywords["nullable"] != true {
		if name, _ := keywords["type"].(string); slices.Contains(jsonTypes, name) {
			s.Type = name
		}
		if values, _ := keywords["enum"].([]any); len(values) > 0 {
			s.Enum = values
		}
	}
	required, _ := keywords["required"].([]any)
	for _, entry := range required {
		if name, isText := entry.(string); isText && !slices.Contains(s.Required, name) {
			s.Required = append(s.Required, name)
		}
	}
	if properties, given := keywords["properties"].(map[string]any); given {
		s.Properties = map[string]*jsonschema.Schema{}
		for name, property := range properties {
			s.Properties[name] = outline(property, depth-1)
		}
		if keywords["additionalProperties"] == false && keywords["patternProperties"] == nil {
			s.AdditionalProperties = &jsonschema.Schema{Not: &jsonschema.Schema{}}
		}
	}
	if s.Type == "array" {
		s.Items = &jsonschema.Schema{}
		if keywords["prefixItems"] == nil {
			s.Items = outline(keywords["items"], depth-1)
		}
	}
	setDefaultIfValid(s, keywords["default"])
	return s
}
