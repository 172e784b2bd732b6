package policy

import (
	"iter"

	"gatehouse.dev/gatehouse/internal/policy/command"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxRedirect is roughly how many bytes of a redirect a verdict quotes.
const maxRedirect = 300

var (
	builtinTools  = tool.Builtin()
	readFile, _   = tool.Find(builtinTools, tool.ReadFile)
	writeFile, _  = tool.Find(builtinTools, tool.WriteFile)
	runCommand, _ = tool.Find(builtinTools, tool.RunCommand)
)

// scriptOf returns the analysis of the command that a call runs, or nil if this policy does not judge that command.
// Only a guardrail judges the command of a custom tool: the ToolPolicy that declares the tool trusts it.
func (p *Policy) scriptOf(c *call) *shell.Script {
	switch {
	case c.tool.Program != nil && !p.Cluster:
		return nil
	case c.script != nil:
	case c.tool.Program != nil:
		c.script = shell.Program(c.tool.Program.Command)
	case c.tool.Name == tool.RunCommand:
		source, isText := c.args[tool.CommandArg].(string)
		if !isText {
			source = `"$missing"` // judged like a command whose name is computed
		}
		if c.plainShell {
			c.script = shell.Program([]string{"sh", "-c", source})
		} else {
			c.script = shell.Analyze(source)
		}
	}
	return c.script
}

// commandsVerdict returns the verdict of the commands block, or the zero Verdict.
func (p *Policy) commandsVerdict(c *call) Verdict {
	if p.commands == nil || p.scriptOf(c) == nil {
		return Verdict{}
	}
	return p.findingVerdict(p.commands.Judge(c.script))
}

func (p *Policy) findingVerdict(finding command.Finding) Verdict {
	v := p.verdict(finding.Action, finding.Field)
	v.Part, v.Doubt, v.Message = finding.Part, finding.Reason, finding.Message
	return v
}

// redirectVerdicts judges each redirect of a command as a call of write_file.
func (p *Policy) redirectVerdicts(c *call) iter.Seq[Verdict] {
	return func(yield func(Verdict) bool) {
		if p.commands == nil && !c.redirects || p.scriptOf(c) == nil {
			return
		}
		for _, write := range c.script.Writes {
			asWrite := &call{tool: writeFile, args: tool.Args{}, callState: c.callState}
			if write.Path != ambiguous {
				asWrite.args[tool.PathArg] = write.Path
			}
			v, _ := strictestVerdict([]*Policy{p}, asWrite)
			v.Part = text.Cut(write.Source, maxRedirect)
			if !yield(v) {
				return
			}
		}
	}
}
