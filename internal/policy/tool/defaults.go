package tool

import (
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	kubejson "sigs.k8s.io/json"
)

// fillDefaults gives each absent optional property its default, in object and in the objects that its properties hold.
// Unlike the library's ApplyDefaults, it creates no object just to hold a default, because an object's presence often
// switches a feature on.
func fillDefaults(s *jsonschema.Schema, object map[string]any) {
	for name, property := range s.Properties {
		if _, present := object[name]; !present && !slices.Contains(s.Required, name) {
			if value, has := defaultOf(property); has {
				object[name] = value
			}
		}
		if nested, isObject := object[name].(map[string]any); isObject {
			fillDefaults(property, nested)
		}
	}
}

func defaultOf(s *jsonschema.Schema) (value any, has bool) {
	if s.Default == nil || kubejson.UnmarshalCaseSensitivePreserveInts(s.Default, &value) != nil {
		return nil, false
	}
	return normalizedValue(value), true
}

// setDefaultIfValid sets a schema's default, unless the schema refuses the value. Such a default would fail every call
// that leaves the argument out.
func setDefaultIfValid(s *jsonschema.Schema, value any) {
	if value == nil {
		return
	}
	if resolved, err := s.Resolve(nil); err == nil && resolved.Validate(value) == nil {
		s.Default, _ = json.Marshal(value) // it came from JSON
	}
}
