package policy

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/shell"
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// changesGit reports whether a file tool would change what git executes. All of .git counts but its list
// of ignored files, as git's state can hold commands too.
func (c *call) changesGit() bool {
	if !c.tool.OnPath || c.tool.Category != tool.Write {
		return false
	}
	name := c.real(tool.PathArg)
	if workspace.InGitDir(name) && !strings.HasSuffix("/"+name, "/.git/info/exclude") {
		return true
	}
	return name != ambiguous && c.steersGit != nil && c.steersGit(name)
}

// runsGit reports whether command rules found git in a call. Their verdict holds only if no other
// process changes what git executes meanwhile.
func (c *call) runsGit() bool {
	return c.script != nil && slices.ContainsFunc(c.script.Commands, func(command shell.Command) bool { return command.Name == "git" })
}
