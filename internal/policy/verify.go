package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var runCommand, _ = tool.Find(builtinTools, tool.RunCommand)

// ForVerify returns the gate of a run's spec.verify.command, which is a call of run_command. Whoever
// wrote it also chose the run's own policy, so only guardrails judge it. All policies confine it.
func (g *Gate) ForVerify() *Gate {
	own, adapted := *g.own(), *g
	own.verifying, adapted.candidates = true, nil
	adapted.enforced, adapted.tools = slices.Concat([]*Policy{&own}, g.enforced[1:]), nil
	if adapted.omission(runCommand).Action != block && !slices.Contains(g.unserved, tool.RunCommand) {
		adapted.tools = []tool.Tool{runCommand}
	}
	return &adapted
}

// vouchesFor reports whether a tool is how this policy's run verifies its work.
func (p *Policy) vouchesFor(t tool.Tool) bool { return p.verifying && t.Name == tool.RunCommand }

// checkVerify refuses a run whose verification a guardrail would block, before any work is paid for.
func (p *Policy) checkVerify(command string, unattended bool, at *field.Path) field.ErrorList {
	c := &call{tool: runCommand, args: runCommand.WithDefaults(tool.Args{tool.CommandArg: command}), judging: &judging{unconditional: true}}
	switch v := p.judge(c, (*call).spelled); {
	case !p.Cluster:
	case v.Action == block:
		return field.ErrorList{field.Forbidden(at, "is blocked by "+v.Explain()+"; choose another command")}
	case v.Action == approve && unattended:
		return field.ErrorList{field.Forbidden(at, "needs approval by "+v.Explain()+", which an unattended run cannot get; choose another command")}
	}
	return nil
}
