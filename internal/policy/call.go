package policy

import (
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// Resolver says where a path really leads, relative to the workspace, and whether that is inside it.
type Resolver func(path string) (rel string, inside bool, err error)

// Lexical is the Resolver of a workspace that has no symbolic links.
func Lexical(path string) (rel string, inside bool, err error) {
	rel, inside = workspace.Locate(path)
	return rel, inside, nil
}

// A view reads the path in an argument as a clean path in the workspace, or as ambiguous.
type view func(arg string) string

// ambiguous stands for a path that is missing, unclear or not in the workspace.
const ambiguous = ""

// call is a call while it is being judged.
type call struct {
	tool    tool.Tool
	args    tool.Args
	resolve Resolver

	// resolved keeps each answer of the resolver, so that the path that is opened is the one judged.
	resolved map[string]string
	// err is the first failure of the resolver.
	err error
}

// spelled is the view of paths as the model wrote them.
func (c *call) spelled(arg string) string {
	path, _ := c.args[arg].(string)
	clean, err := workspace.Clean(path)
	if err != nil {
		return ambiguous
	}
	return clean
}

// located is the view of paths as they would lead without symbolic links. It holds a rule about a
// directory that is itself a link to every spelling of that directory.
func (c *call) located(arg string) string {
	path, isString := c.args[arg].(string)
	rel, inside := workspace.Locate(path)
	if !isString || !inside {
		return ambiguous
	}
	return rel
}

// real is the view of paths as they really lead.
func (c *call) real(arg string) string {
	path, isString := c.args[arg].(string)
	if !isString {
		return ambiguous
	}
	if rel, known := c.resolved[path]; known {
		return rel
	}
	rel, inside, err := c.resolve(path)
	if err != nil && c.err == nil {
		c.err = err
	}
	if err != nil || !inside {
		rel = ambiguous
	}
	if c.resolved == nil {
		c.resolved = map[string]string{}
	}
	c.resolved[path] = rel
	return rel
}

// at is the view of a file tool's call on a path that is already clean and resolved.
func at(path string) view {
	return func(arg string) string {
		if arg != tool.PathArg {
			return ambiguous
		}
		return path
	}
}
