package batch

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	kubejson "sigs.k8s.io/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

const jsonSpace = " \t\r\n"

// parseJSON reads one list of objects, or one object after another.
func parseJSON(content string) (file File, err error) {
	decoder := json.NewDecoder(strings.NewReader(content))
	isList := strings.HasPrefix(strings.TrimSpace(content), "[")
	if isList {
		// Only Unmarshal says where in the whole file a syntax error is.
		if syntax, is := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(content), new(json.RawMessage))); is {
			return File{}, notJSON(text.LineAt(content, max(int(syntax.Offset)-1, 0)), syntax)
		}
		if _, err := decoder.Token(); err != nil {
			return File{}, notJSON(1, err)
		}
	}
	for line, counted := 1, 0; ; {
		rest := strings.TrimLeft(content[decoder.InputOffset():], jsonSpace)
		if rest == "" || isList && !decoder.More() {
			return file, nil
		}
		if isList {
			rest = strings.TrimLeft(rest, ","+jsonSpace)
		}
		start := len(content) - len(rest)
		line, counted = line+lineEnds(content[counted:start]), start

		var object json.RawMessage
		if err := decoder.Decode(&object); err != nil {
			return File{}, notJSON(line, err)
		}
		item, err := jsonItem(object)
		if err != nil {
			return File{}, fmt.Errorf("the item on line %d %w", line, err)
		}
		if err := file.add(item, line); err != nil {
			return File{}, err
		}
	}
}

func notJSON(line int, cause error) error {
	return fmt.Errorf("line %d is not JSON: %w; use double quotes, close each bracket, and remove comments and commas that nothing follows", line, cause)
}

func jsonItem(encoded json.RawMessage) (v1alpha1.BatchItem, error) {
	var object map[string]json.RawMessage
	repeated, err := kubejson.UnmarshalStrict(encoded, &object, kubejson.DisallowDuplicateFields)
	if err != nil || object == nil {
		return nil, errors.New(`is not an object; write it like {"name": "api"}`)
	}
	if len(repeated) > 0 {
		return nil, fmt.Errorf("has a %w; remove one", repeated[0])
	}
	item := v1alpha1.BatchItem{}
	for _, key := range slices.Sorted(maps.Keys(object)) {
		raw := object[key]
		if raw[0] == '[' || raw[0] == '{' {
			return nil, fmt.Errorf("has a list or an object under %.64q; write it as text, or if it holds the items, keep only that list", key)
		}
		var value string
		if err := json.Unmarshal(raw, &value); err != nil {
			value = string(raw) // a number or a boolean, as it is written
		}
		item[key] = value
	}
	return item, nil
}
