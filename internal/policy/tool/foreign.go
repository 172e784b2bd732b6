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
	maxForeignSchema = 64 << 10
	maxOutlineDepth  = 16
)

// foreignSchema reads a schema that nobody can be asked to correct. The model is shown all of it, unless
// a provider would refuse that. Arguments are checked only against its outline, which takes a time
// that the schema's author cannot blow up. The rest is the server's to check.
func foreignSchema(value any) (shown *jsonschema.Schema, checked *jsonschema.Resolved, err error) {
	raw, _ := json.Marshal(value) // it came from JSON
	if len(raw) > maxForeignSchema {
		return nil, nil, fmt.Errorf("is larger than %d KiB", maxForeignSchema>>10)
	}
	if checked, err = asArguments(outline(value, maxOutlineDepth)).Resolve(nil); err != nil {
		return nil, nil, fmt.Errorf("is not usable: %w", err)
	}
	return cmp.Or(presentable(raw), checked.Schema()), checked, nil
}

// presentable returns a schema as providers will take it, or nil.
func presentable(raw []byte) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	if json.Unmarshal(raw, s) != nil || !mend(asArguments(s)) {
		return nil
	}
	if _, err := s.Resolve(nil); err != nil {
		return nil
	}
	return s
}

// asArguments gives a schema the top that providers insist on: a plain object, with properties.
func asArguments(s *jsonschema.Schema) *jsonschema.Schema {
	if s.Properties == nil {
		s.Properties = map[string]*jsonschema.Schema{}
	}
	// What the alternatives take is still worth knowing.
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

// mend drops the patterns that Go cannot read, and reports whether all types are JSON's.
func mend(s *jsonschema.Schema) bool {
	if _, err := regexp.Compile(s.Pattern); err != nil {
		s.Pattern = ""
	}
	unknown := func(name string) bool { return name != "" && !slices.Contains(jsonTypes, name) }
	return !unknown(s.Type) && !slices.ContainsFunc(s.Types, unknown) &&
		!slices.ContainsFunc(subschemas(s), func(child *jsonschema.Schema) bool { return !mend(child) })
}

// outline keeps the keywords that are well formed and need no references. It accepts all that the schema does.
func outline(value any, depth int) *jsonschema.Schema {
	s := &jsonschema.Schema{}
	keywords, _ := value.(map[string]any)
	if depth == 0 {
		return s
	}
	s.Description, _ = keywords["description"].(string)
	if given := keywords["default"]; given != nil {
		s.Default, _ = json.Marshal(given)
	}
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
	return s
}
