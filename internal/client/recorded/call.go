// Package recorded reads the calls of past runs from their journals, with the verdict that each got and what people
// decided. It reads a journal as a stream, and holds a bounded number of its calls.
package recorded

import (
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// Run is what is known of the run that made a call. What its spec does not supply is learned from its verdicts.
type Run struct {
	Name string
	// Policy is the Name of the run's own policy, policy.NoPolicy, or "" if no verdict cites it.
	Policy     string
	Unattended bool
	// Deps are the deps that the run started with. Nil means that they are unknown.
	Deps map[string]any
}

// Decision is what people made of a call.
type Decision int

// The decisions. Undecided also stands for a call that expired, and for one that an approval for the run covered.
const (
	Undecided Decision = iota
	Approved
	Rejected
	// Edited means that a person replaced the arguments. The replacement is a Call of its own.
	Edited
)

// Call is one set of arguments that a run put before the gate.
type Call struct {
	Run                 *Run
	ID, Tool, Arguments string
	// Verify marks the call that runs spec.verify.command. ByPerson marks arguments that an approver wrote.
	Verify, ByPerson bool
	// Lost says that the journal does not have the arguments, or may have lost an edit of them.
	Lost bool

	// Verdict is the last one on these arguments. Its Action is empty if the call got none.
	Verdict policy.Verdict
	// Symlinks are the links that bore on the verdict.
	Symlinks []journal.Symlink
	// Deps are the run's deps at the time of the verdict. Nil means that they are unknown.
	Deps map[string]any
	// Digest is that of the arguments with their defaults, if the call ran or was rehearsed.
	Digest string

	Decision Decision
	// Approvers has a name for each question about the call that a person approved.
	Approvers []string
}

// ForGate returns the call with what the journal knows of the workspace. The error says that the arguments are no JSON object.
func (c *Call) ForGate() (policy.Call, error) {
	args, err := tool.ParseArgs([]byte(c.Arguments))
	call := policy.Call{Tool: c.Tool, Args: args, Deps: c.Deps}
	call.Resolve = func(path string) (string, bool, error) {
		if c.Verdict.Path != "" && path == args[tool.PathArg] {
			return c.Verdict.Path, true, nil
		}
		for _, link := range c.Symlinks {
			if !link.Protected && link.Name == path {
				return link.Target, link.Target != "", nil
			}
		}
		rel, inside := workspace.Locate(path)
		return rel, inside, nil
	}
	for _, link := range c.Symlinks {
		if link.Protected {
			call.Links = append(call.Links, workspace.Link{Name: link.Name, Target: link.Target})
		}
	}
	if c.Verdict.AsksAboutGit() {
		call.ConfiguresGit = func(string) bool { return true }
	}
	return call, err
}

// Publication returns the arguments of a run's request to publish. A model may invent a call of that name, but cannot
// choose its ID.
func (c *Call) Publication() (args tool.PublishArgs, isPublication bool) {
	if c.Tool != tool.Publish || !strings.HasPrefix(c.ID, "publish.") {
		return args, false
	}
	args, err := tool.ParsePublishArgs([]byte(c.Arguments))
	return args, err == nil
}

// maxSummary is roughly how many bytes of a call's arguments a summary has.
const maxSummary = 200

// Summary returns the argument that says most about the call, or else all of them, cut short and not escaped.
func (c *Call) Summary() string {
	if args, isPublication := c.Publication(); isPublication {
		return text.Cut(args.Summary(), maxSummary)
	}
	args, _ := tool.ParseArgs([]byte(c.Arguments)) // Other text is shown as it is.
	if _, isBuiltin := tool.Find(builtinTools, c.Tool); isBuiltin {
		for _, key := range []string{tool.CommandArg, tool.PathArg, tool.URLArg} {
			if value, given := args[key].(string); given {
				return text.Cut(value, maxSummary)
			}
		}
	}
	return text.Cut(c.Arguments, maxSummary)
}

var builtinTools = tool.Builtin()
