// Package tool describes the tools that a model can call: their names, their
// arguments and what kind of thing they do. It runs none of them.
package tool

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/google/jsonschema-go/jsonschema"
)

// Category is the kind of effect that a tool has.
type Category string

// The categories.
const (
	Read    Category = "read"
	Write   Category = "write"
	Execute Category = "execute"
)

// Args are the arguments of one call, as encoding/json decodes an object.
type Args = map[string]any

// Tool is one thing that a model can call.
type Tool struct {
	Name        string
	Description string
	Category    Category
	// OnPath marks a file tool: it acts on the workspace path in its PathArg argument.
	OnPath bool

	schema *jsonschema.Resolved
}

// Parameters returns the JSON Schema of the tool's arguments.
func (t Tool) Parameters() *jsonschema.Schema { return t.schema.Schema() }

// Takes reports whether the tool declares the argument.
func (t Tool) Takes(arg string) bool { return t.Parameters().Properties[arg] != nil }

// WithDefaults returns a copy of args with the schema's defaults filled in.
func (t Tool) WithDefaults(args Args) Args {
	filled := make(Args, len(args))
	maps.Copy(filled, args)
	// Defaults were checked when the schema was resolved, so applying them to a map cannot fail.
	_ = t.schema.ApplyDefaults(&filled)
	return filled
}

// Validate checks args against the tool's schema.
func (t Tool) Validate(args Args) error {
	if err := t.schema.Validate(args); err != nil {
		return fmt.Errorf("invalid arguments for %s: %w", t.Name, err)
	}
	return nil
}

// Find returns the tool with a name.
func Find(tools []Tool, name string) (Tool, bool) {
	i := slices.IndexFunc(tools, func(t Tool) bool { return t.Name == name })
	if i < 0 {
		return Tool{}, false
	}
	return tools[i], true
}

// Names returns the names of the tools.
func Names(tools []Tool) []string {
	names := make([]string, len(tools))
	for i, t := range tools {
		names[i] = t.Name
	}
	return names
}

// Digest returns a checksum of args that does not depend on how their JSON was written.
func Digest(args Args) string {
	canonical, _ := json.Marshal(args) // Args come from JSON
	return fmt.Sprintf("sha256:%x", sha256.Sum256(canonical))
}
