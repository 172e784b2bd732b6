// Package strict validates the specs of our kinds, with errors that name the field and the fix. Decode refuses whatever a
// lenient JSON decoder would silently drop: unknown keys, keys in the wrong letter case, nulls and empty strings. Checker
// collects the errors of the checks that follow.
package strict

import (
	"encoding/json"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/text"
)

// QuoteOrRemove is the advice for an empty list entry. An entry becomes empty when YAML takes it for a tag or a comment.
const QuoteOrRemove = `put an entry that starts with "!" or "#" in quotes, or else remove it`

// Decode decodes raw into the struct that into points to. path is where raw is in its document.
func Decode(raw []byte, into any, path *field.Path) field.ErrorList {
	var value any
	if err := json.Unmarshal(raw, &value); err != nil {
		return field.ErrorList{Problem(path, "%v", err)}
	}
	if errs := check(value, reflect.TypeOf(into), path); len(errs) > 0 {
		return errs
	}
	if err := json.Unmarshal(raw, into); err != nil {
		return field.ErrorList{Problem(path, "%v", err)}
	}
	return nil
}

// Problem returns an error that does not repeat the field's value.
func Problem(path *field.Path, format string, args ...any) *field.Error {
	return field.Invalid(path, field.OmitValueType{}, fmt.Sprintf(format, args...))
}

// UnknownKey is the error for a key that is not among the valid ones.
func UnknownKey(parent *field.Path, key string, valid []string) *field.Error {
	return Problem(parent.Child(text.Line(key, 64)), "unknown key; %s", text.Suggest(key, valid))
}

func check(value any, t reflect.Type, path *field.Path) field.ErrorList {
	for t.Kind() == reflect.Pointer {
		t = t.Elem()
	}
	if value == nil && isItem(path) {
		return field.ErrorList{Problem(path, "has no value; %s", QuoteOrRemove)}
	}
	if value == nil {
		return field.ErrorList{Problem(path, "has no value; give it one, or remove it")}
	}
	if decoder, ok := reflect.New(t).Interface().(json.Unmarshaler); ok {
		raw, _ := json.Marshal(value) // a value that was decoded from JSON always encodes
		if err := decoder.UnmarshalJSON(raw); err != nil {
			return field.ErrorList{field.Invalid(path, value, err.Error())}
		}
		return nil
	}
	if want, got := shape(t.Kind()), shape(reflect.TypeOf(value).Kind()); want != got {
		switch {
		case want == "a string" && (got == "a number" || got == "true or false"):
			got += "; put it in quotes"
		case want == "a string":
			got += `; give one text, in quotes if it holds brackets, braces or ": "`
		case want == "a list" && got == "a string":
			got += `; put the entries in brackets, or each on a line that starts with "- "`
		}
		return field.ErrorList{Problem(path, "must be %s, not %s", want, got)}
	}

	var errs field.ErrorList
	switch value := value.(type) {
	case string:
		if value == "" && !isItem(path) {
			errs = append(errs, Problem(path, "is empty; give it a value, or remove it"))
		}
	case []any:
		for i, item := range value {
			errs = append(errs, check(item, t.Elem(), path.Index(i))...)
		}
	case map[string]any:
		errs = checkKeys(value, t, path)
	}
	return errs
}

func isItem(path *field.Path) bool { return strings.HasSuffix(path.String(), "]") }

func checkKeys(object map[string]any, t reflect.Type, path *field.Path) field.ErrorList {
	var errs field.ErrorList
	keys := slices.Sorted(maps.Keys(object))
	if t.Kind() == reflect.Map {
		for _, key := range keys {
			errs = append(errs, check(object[key], t.Elem(), path.Key(text.Line(key, 64)))...)
		}
		return errs
	}
	fields := fieldsOf(t)
	for _, key := range keys {
		if fieldType, known := fields[key]; known {
			errs = append(errs, check(object[key], fieldType, path.Child(key))...)
		} else if object[key] == nil && strings.Contains(key, " ") {
			errs = append(errs, Problem(path.Child(text.Line(key, 64)), "unknown key; within braces, put a text that holds a comma in quotes"))
		} else {
			errs = append(errs, UnknownKey(path, key, slices.Sorted(maps.Keys(fields))))
		}
	}
	return errs
}

// fieldsOf maps the JSON keys of a struct to their types, those of inlined structs included.
func fieldsOf(t reflect.Type) map[string]reflect.Type {
	fields := map[string]reflect.Type{}
	for _, f := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(f.Tag.Get("json"), ","); key != "" {
			fields[key] = f.Type
		}
	}
	return fields
}

func shape(kind reflect.Kind) string {
	switch kind {
	case reflect.Struct, reflect.Map:
		return "a mapping"
	case reflect.Slice:
		return "a list"
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	default:
		return "a number"
	}
}
