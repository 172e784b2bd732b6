package policy

import (
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Call is a tool call to be judged, with the facts about the run and the workspace that rules may need.
type Call struct {
	Tool string
	Args tool.Args
	// Deps are the current values of the run's deps.
	Deps map[string]any
	// Resolve follows symbolic links in the workspace. Nil means that the workspace has none.
	Resolve Resolver
	// Links are the symbolic links among the paths that Gate.Protected returns.
	Links []workspace.Link
	// AuditLinks are the symbolic links among the paths of Gate.ProtectedInAudit. Only guardrails in Audit use them.
	AuditLinks []workspace.Link
	// ConfiguresGit reports whether a file outside .git, given by its resolved path, decides what git executes. It may
	// be nil.
	ConfiguresGit func(path string) bool
}

// Resolver follows the symbolic links in a path. It returns the result relative to the workspace, and whether the
// result is inside the workspace.
type Resolver func(path string) (rel string, inside bool, err error)

// A pathView is one way to interpret the path in an argument: spelledPath, lexicalPath, resolvedPath or fixedPath.
// It returns a clean path in the workspace, or ambiguous.
type pathView func(c *call, arg string) string

// ambiguous stands for a path that is missing, unclear or not in the workspace.
const ambiguous = ""

// call is a tool call while it is being judged.
type call struct {
	tool tool.Tool
	args tool.Args
	*callState

	// pathWasRead is set once a rule has read a path. Only then can another pathView change the verdict.
	pathWasRead bool
	// script caches the analysis of the command. It is nil until a policy needs it.
	script *shell.Script
}

// callState is shared by a call and the calls derived from it, such as the write_file call for each redirect.
type callState struct {
	deps          map[string]any
	resolve       Resolver
	links         []workspace.Link
	configuresGit func(path string) bool
	// resolved caches the resolver's answers, so that the tool opens the very path that was judged.
	resolved map[string]string
	// err is the first failure of the resolver.
	err error

	// redirects is set if the run's own policy has command rules. Guardrails then judge redirects too.
	redirects bool
	// plainShell is set if sh runs the command instead of bash.
	plainShell bool
	// unconditional skips the rules that have a `when` condition.
	unconditional bool
	// questions makes the gate add to the verdict what a caller needs in order to run the call.
	questions bool
	// cost is the CEL cost of the conditions evaluated so far.
	cost uint64
	// depsWereRead is set once a condition has read deps.
	depsWereRead bool
}

// showsContent reports whether the call is to a file tool that reveals the content of its path.
func (c *call) showsContent() bool {
	return c.tool.OnPath && (c.tool.Category == tool.Read || c.tool.Name == tool.EditFile)
}

// path returns the path in an argument as a view interprets it, and records that a rule has read a path.
func (c *call) path(paths pathView, arg string) string {
	c.pathWasRead = true
	return paths(c, arg)
}

// spelledPath is the pathView that takes the path as the model wrote it. An unclear spelling is ambiguous.
func (c *call) spelledPath(arg string) string {
	path, _ := c.args[arg].(string)
	clean, err := workspace.Clean(path)
	if err != nil {
		return ambiguous
	}
	return clean
}

// lexicalPath is the pathView that normalizes the path without following symbolic links. It keeps a rule about a
// directory in force when that directory is itself a link.
func (c *call) lexicalPath(arg string) string {
	path, isString := c.args[arg].(string)
	rel, inside := workspace.Locate(path)
	if !isString || !inside {
		return ambiguous
	}
	return rel
}

// resolvedPath is the pathView that follows symbolic links.
func (c *call) resolvedPath(arg string) string {
	path, isString := c.args[arg].(string)
	if !isString || c.resolve == nil {
		return c.lexicalPath(arg)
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

// fixedPath returns a pathView that gives the path argument a value which is already clean and resolved.
func fixedPath(path string) pathView {
	return func(_ *call, arg string) string {
		if arg != tool.PathArg {
			return ambiguous
		}
		return path
	}
}
