package tool

import (
	"encoding/json"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
	kubejson "sigs.k8s.io/json"
)

// fillDefaults gives each absent optional property its default, in object and in the objects that its properties hold.
// It never creates an object, because an object's presence often switches a feature on. The library's ApplyDefaults does.
func fillDefaults(s *jsonschema.Schema, object map[string]any) {
	for name, property := range s.Properties {
		given, present := object[name]
		if nested, isObject := given.(map[string]any); isObject {
			fillDefaults(property, nested)
		}
		if present || slices.Contains(s.Required, name) {
			continue
		}
		if value, usable := defaultOf(property); usable {
			object[name] = value
		}
	}
}

// defaultOf returns a schema's default, unless there is none or it holds an object.
func defaultOf(s *jsonschema.Schema) (value any, usable bool) {
	if s.Default == nil || kubejson.UnmarshalCaseSensitivePreserveInts(s.Default, &value) != nil {
		return nil, false
	}
	return normalizedValue(value), !holdsObject(value)
}

func holdsObject(value any) bool {
	_, isObject := value.(map[string]any)
	items, _ := value.([]any)
	return isObject || slices.ContainsFunc(items, holdsObject)
}

// setDefaultIfValid sets a schema's default, unless the schema refuses the value. Such a default would fail every call
// that leaves the argument out.
func setDefaultIfValid(s *jsonschema.Schema, value any) {
	if value == nil || holdsObject(value) {
		return
	}
	if resolved, err := s.Resolve(nil); err == nil && resolved.Validate(value) == nil {
		s.Default, _ = json.Marshal(value) // it came from JSON
	}
}
