package policycmd

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// parseCall parses the arguments TOOL key=value... A value is JSON if it parses as JSON and the tool's schema does not
// ask for a string.
func parseCall(gate *policy.Gate, words []string) (policy.Call, error) {
	call := policy.Call{Tool: words[0], Args: tool.Args{}}
	if strings.Contains(call.Tool, "=") {
		return call, fmt.Errorf("name the tool before its arguments, as in: read_file %s", terminal.OneLine(call.Tool))
	}
	t, exists := gate.Tool(call.Tool)
	for _, word := range words[1:] {
		key, value, found := strings.Cut(word, "=")
		if !found || key == "" {
			return call, fmt.Errorf("%q is not key=value; quote a value with spaces, as in command='ls -l'", text.Cut(word, terminal.MaxField))
		}
		if _, given := call.Args[key]; given {
			return call, fmt.Errorf("the argument %q is given twice; remove one", key)
		}
		call.Args[key] = value
		if exists && !takesText(t, key) && json.Valid([]byte(value)) {
			// A number that ParseArgs rejects as too large stays a string.
			if wrapped, err := tool.ParseArgs([]byte(`{"value":` + value + `}`)); err == nil {
				call.Args[key] = wrapped["value"]
			}
		}
	}
	return call, nil
}

// takesText reports whether the tool's schema says that an argument is a string.
func takesText(t tool.Tool, key string) bool {
	root := t.Parameters()
	schema := root.Properties[key]
	if schema != nil && schema.Ref != "" {
		if name, found := strings.CutPrefix(schema.Ref, "#/$defs/"); found {
			schema = root.Defs[name]
		} else {
			schema = root.Definitions[strings.TrimPrefix(schema.Ref, "#/definitions/")]
		}
	}
	return schema != nil && (schema.Type == "string" || slices.Contains(schema.Types, "string"))
}
