package policy

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// changesGit reports whether a file tool would change what git executes. Every file in .git counts except
// info/exclude, because git's state files can hold commands too.
func (c *call) changesGit() bool {
	if !c.tool.OnPath || c.tool.Category != tool.Write {
		return false
	}
	name := c.resolvedPath(tool.PathArg)
	if workspace.InGitDir(name) && !strings.HasSuffix("/"+name, "/.git/info/exclude") {
		return true
	}
	return name != ambiguous && c.configuresGit != nil && c.configuresGit(name)
}

// runsGit reports whether the command rules found git in the call. Their verdict holds only while no other process
// can change what git executes.
func (c *call) runsGit() bool {
	return c.script != nil && slices.ContainsFunc(c.script.Commands, func(command shell.Command) bool { return command.Name == "git" })
}

// writtenWithGit returns the paths that a command writes while it also runs git. The verdict assumes that none of them is
// a link to git's configuration or hooks, which the toolbox checks. It returns nil if the verdict needs no such assumption.
func (g *Gate) writtenWithGit(c *call) []workspace.Written {
	if c.script == nil || len(c.script.WrittenWithGit) == 0 {
		return nil
	}
	uncertain := &call{tool: c.tool, args: c.args, callState: c.callState, script: c.script.WithUncertainGit()}
	if slices.ContainsFunc(g.enforced, func(p *Policy) bool { return p.commandsVerdict(uncertain).Action.StricterThan(allow) }) {
		return c.script.WrittenWithGit
	}
	return nil
}
