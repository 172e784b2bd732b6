package policy

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/tool"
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

// besideGit returns the paths that a command writes while it runs git, if the rules allow it only because
// none of them seems to lead to a file of git's.
func (g *Gate) besideGit(c *call) []workspace.Written {
	if c.script == nil || len(c.script.BesideGit) == 0 {
		return nil
	}
	doubted := &call{tool: c.tool, args: c.args, judging: c.judging, script: c.script.DoubtingGit()}
	if slices.ContainsFunc(g.enforced, func(p *Policy) bool { return p.commandsVerdict(doubted).Action.StricterThan(allow) }) {
		return c.script.BesideGit
	}
	return nil
}
