package policy

import (
	"iter"

	"gatehouse.dev/gatehouse/internal/policy/command"
	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxRedirect is about how many bytes of a redirect a verdict repeats.
const maxRedirect = 300

var (
	builtinTools = tool.Builtin()
	readFile, _  = tool.Find(builtinTools, tool.ReadFile)
	writeFile, _ = tool.Find(builtinTools, tool.WriteFile)
)

// scriptOf returns what a call runs, if that is this policy's to judge. A guardrail also looks into
// custom tools, which the policy that declares them has vouched for.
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
			source = `"$missing"` // as little is known of it as of a computed name
		}
		if c.plainShell {
			c.script = shell.Program([]string{"sh", "-c", source})
		} else {
			c.script = shell.Analyze(source)
		}
	}
	return c.script
}

// commandsVerdict gives the verdict of the commands block, or no opinion.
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
			asWrite := &call{tool: writeFile, args: tool.Args{}, judging: c.judging}
			if write.Path != ambiguous {
				asWrite.args[tool.PathArg] = write.Path
			}
			v, _ := judgeByAll([]*Policy{p}, asWrite)
			if v.Part = text.Cut(write.Source, maxRedirect); !yield(v) {
				return
			}
		}
	}
}
