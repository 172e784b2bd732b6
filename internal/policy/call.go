package policy

import (
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Call is a call to be judged, and its circumstances.
type Call struct {
	Tool string
	Args tool.Args
	// Deps are the run's deps as they now are.
	Deps map[string]any
	// Resolve follows paths in the workspace. Nil stands for one without symbolic links.
	Resolve Resolver
	// Links are those of the gate's Protected paths that lead elsewhere.
	Links []workspace.Link
	// AuditLinks are the same for ProtectedInAudit. Only the guardrails in Audit see them.
	AuditLinks []workspace.Link
	// SteersGit, if set, finds the files outside .git that decide what git executes, by their resolved paths.
	SteersGit func(path string) bool
}

// Resolver says where a path really leads, relative to the workspace, and whether that is inside it.
type Resolver func(path string) (rel string, inside bool, err error)

// A view reads the path in an argument as a clean path in the workspace, or as ambiguous.
type view func(c *call, arg string) string

// ambiguous stands for a path that is missing, unclear or not in the workspace.
const ambiguous = ""

// call is a call while it is being judged.
type call struct {
	tool tool.Tool
	args tool.Args
	*judging

	// pathMattered is set once a rule has looked at a path, and so other views of it may differ.
	pathMattered bool
	// script is the analysed command, once a policy has needed it.
	script *shell.Script
}

// judging is what a call shares with the calls that it is also judged as, such as its redirects.
type judging struct {
	deps      map[string]any
	resolve   Resolver
	links     []workspace.Link
	steersGit func(path string) bool
	// resolved keeps each answer of the resolver, so that the path that is opened is the one judged.
	resolved map[string]string
	// err is the first failure of the resolver.
	err error

	// redirects says that the run's own policy looks into commands, so guardrails judge redirects too.
	redirects bool
	// plainShell says that sh runs the command.
	plainShell bool
	// unconditional passes over the rules that have a condition.
	unconditional bool
	// questions asks for the Approvals that the call needs.
	questions bool
	// cost is what conditions have cost so far.
	cost uint64
}

// showsContent reports whether the call is a file tool's that tells what its path holds.
func (c *call) showsContent() bool {
	return c.tool.OnPath && (c.tool.Category == tool.Read || c.tool.Name == tool.EditFile)
}

// path returns the path in an argument under a view.
func (c *call) path(paths view, arg string) string {
	c.pathMattered = true
	return paths(c, arg)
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
	if !isString || c.resolve == nil {
		return c.located(arg)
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
	return func(_ *call, arg string) string {
		if arg != tool.PathArg {
			return ambiguous
		}
		return path
	}
}
