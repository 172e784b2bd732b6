// Package tool describes the tools that a model can call: their names, their
// arguments and what kind of thing they do. It runs none of them.
package tool

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/google/jsonschema-go/jsonschema"
)

// Category is the kind of effect that a tool has.
type Category string

// The categories. A tool has one of the first five; a custom tool is in Custom too.
const (
	Read    Category = "read"
	Write   Category = "write"
	Execute Category = "execute"
	Network Category = "network"
	MCP     Category = "mcp"
	Custom  Category = "custom"
)

// Tool is one thing that a model can call.
type Tool struct {
	Name        string
	Description string
	Category    Category
	// OnPath marks a file tool: it acts on the workspace path in its PathArg argument.
	OnPath bool
	// Program is set for a custom tool.
	Program *Program
	// Server is set for an MCP tool, and Remote is the name that the tool has there.
	Server *Server
	Remote string

	schema *jsonschema.Resolved
	// shown is the schema that the model sees, if that has more detail than the schema which validates arguments.
	shown *jsonschema.Schema
	// defaults caches the schema's default values for a built-in tool.
	defaults Args
}

// Program is what a custom tool runs.
type Program struct {
	Command          []string
	Timeout          time.Duration
	RequiresApproval bool
}

// In reports whether the tool is in a category.
func (t Tool) In(category Category) bool {
	return t.Category == category || category == Custom && t.Program != nil
}

// StartsProcess reports whether a call of the tool runs in the sandbox.
func (t Tool) StartsProcess() bool { return t.Category == Execute || t.Program != nil }

// Parameters returns the JSON Schema of the tool's arguments. The required ones come first, in their order:
// models write arguments in the order shown, and one that begins with a file's content tends to forget its path.
func (t Tool) Parameters() *jsonschema.Schema {
	schema := *cmp.Or(t.shown, t.schema.Schema())
	schema.PropertyOrder = nil
	for _, name := range slices.Concat(schema.Required, slices.Sorted(maps.Keys(schema.Properties))) {
		if schema.Properties[name] != nil && !slices.Contains(schema.PropertyOrder, name) {
			schema.PropertyOrder = append(schema.PropertyOrder, name)
		}
	}
	return &schema
}

// Takes reports whether the tool declares the argument. A tool that declares no arguments takes any.
func (t Tool) Takes(arg string) bool {
	properties := cmp.Or(t.shown, t.schema.Schema()).Properties
	return properties[arg] != nil || len(properties) == 0
}

// WithDefaults returns a copy of args with the schema's defaults filled in. An optional argument that is
// null counts as left out, unless its schema takes null.
func (t Tool) WithDefaults(args Args) Args {
	if t.Program == nil && t.Server == nil {
		filled := make(Args, len(args)+len(t.defaults))
		maps.Copy(filled, args)
		t.omitNulls(filled)
		for name, value := range t.defaults {
			if _, given := filled[name]; !given {
				filled[name] = value
			}
		}
		return filled
	}
	filled := normalized(args)
	t.omitNulls(filled)
	fillDefaults(t.schema.Schema(), filled)
	t.omitNulls(filled) // Generated schemas have "default": null beside a type.
	return filled
}

// Prepare fills in the defaults of args and validates the result.
func (t Tool) Prepare(args Args) (Args, error) {
	args = t.WithDefaults(args)
	if err := t.validate(args); err != nil {
		return nil, fmt.Errorf("invalid arguments for %s: %w%s", t.Name, err, t.usage())
	}
	return args, nil
}

// validate checks args against the schema. It words the commonest errors itself, because small models cannot follow
// the validator's messages.
func (t Tool) validate(args Args) error {
	for _, name := range t.schema.Schema().Required {
		if _, given := args[name]; !given {
			return fmt.Errorf("the argument %q is missing, so add it", name)
		}
	}
	if names := t.omitNulls(args); len(names) > 0 {
		return fmt.Errorf("the argument %q is required and cannot be null, so give it a value", slices.Min(names))
	}
	if err := t.schema.Validate(args); err != nil || !t.AsksUser() {
		return err
	}
	return checkQuestion(QuestionIn(args))
}

// usage lists the tool's arguments for an error message. The validator names only the first error, and not what is
// expected.
func (t Tool) usage() string {
	schema := t.Parameters()
	var described []string
	for _, name := range schema.PropertyOrder {
		var facts []string
		if kind := schema.Properties[name].Type; kind != "" {
			facts = append(facts, kind)
		}
		if slices.Contains(schema.Required, name) {
			facts = append(facts, "required")
		} else {
			facts = append(facts, "optional")
		}
		described = append(described, fmt.Sprintf("%s (%s)", name, strings.Join(facts, ", ")))
	}
	if len(described) == 0 {
		return ""
	}
	return "; it takes " + strings.Join(described, ", ")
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
