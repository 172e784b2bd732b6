package policy

import (
	"path"
	"slices"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const gitDir = ".git"

// commandNeeds groups common commands by what they need from the sandbox.
var commandNeeds = []struct {
	commands []string
	// whyFails explains what the sandbox withholds and how to grant it. It returns "" if nothing is missing.
	whyFails func(*Gate) string
}{
	{[]string{"git commit", "git add", "git stash", "git switch", "git checkout", "git merge"}, (*Gate).whyGitFails},
	{[]string{"mkdir", "touch", "cp", "mv", "rm", "sed -i"}, (*Gate).whyWritesFail},
	{[]string{
		"curl", "wget", "pip install", "pip3 install", "uv sync", "uv add", "uv pip install", "poetry install", "npm install", "npm ci",
		"pnpm install", "yarn install", "go get", "go mod download", "cargo fetch", "git fetch", "git pull", "git push", "git clone",
	}, (*Gate).whyNetworkFails},
}

// lintSandboxConflicts warns about each rule that allows a command by name although the sandbox will make the command fail.
func (c *compiler) lintSandboxConflicts() {
	p := c.policy
	if p.Cluster || p.commands == nil {
		return
	}
	g := p.isolatedGate(false)
	for _, need := range commandNeeds {
		var warned []int
		for _, command := range need.commands {
			line := command + " x"
			rule, named := p.commands.AllowedByName(shell.Analyze(line))
			if !named || slices.Contains(warned, rule) || g.Judge(Call{Tool: tool.RunCommand, Args: tool.Args{tool.CommandArg: line}}).Action != allow {
				continue
			}
			if whyFails := need.whyFails(g); whyFails != "" {
				c.Warn(specPath.Child("commands", "rules").Index(rule), "allows %s, but %s", command, whyFails)
				warned = append(warned, rule)
			}
		}
	}
}

func (g *Gate) whyGitFails() string {
	p := g.own()
	switch {
	case p.judge(&call{tool: readFile, callState: &callState{unconditional: true}}, fixedPath(gitDir)).Rule == p.Name+" sandbox.hidden":
		return "the sandbox hides .git; take it out of sandbox.hidden"
	case p.restrictedPaths(writeFile, block, gitDir).namedByRule.Has(gitDir), p.restrictedPaths(readFile, block, gitDir).namedByRule.Has(gitDir):
		return "a gating rule that blocks .git also keeps git from writing there; take .git out of that rule"
	case g.accessRules(gitDir, nil).At(gitDir) == workspace.Writable:
		return ""
	}
	for dir := range p.sandbox.writable {
		if path.Base(dir) == gitDir {
			return "" // the repository is not at the top
		}
	}
	return `.git is read-only to a process that nobody approved; list ".git" in sandbox.writable, with the other directories that processes write`
}

func (g *Gate) whyWritesFail() string {
	if g.GlobRules(nil) != nil || slices.ContainsFunc(g.Regions(false), func(r workspace.Region) bool { return r.Access == workspace.Writable }) {
		return ""
	}
	return `the whole workspace is read-only to a process that nobody approved; list directories in sandbox.writable, or "." for all`
}

func (g *Gate) whyNetworkFails() string {
	if len(g.Hosts()) > 0 {
		return ""
	}
	return "processes have no network; list the hosts that it needs in network.allow"
}
