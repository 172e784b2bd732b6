package policy

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// ForVerify returns the gate for a run's spec.verify.command, which runs as a call of run_command. Only guardrails
// judge that call, because its author also chose the run's own policy. The sandbox rules of all policies still
// apply.
func (g *Gate) ForVerify() *Gate {
	own, adapted := *g.own(), *g
	own.verifying, adapted.candidates = true, nil
	adapted.enforced, adapted.tools = slices.Concat([]*Policy{&own}, g.enforced[1:]), nil
	if adapted.omissionVerdict(runCommand).Action != block && !slices.Contains(g.unserved, tool.RunCommand) {
		adapted.tools = []tool.Tool{runCommand}
	}
	return &adapted
}

// isVerification reports whether a call of the tool is the run's verification, which the run's own policy does not
// judge.
func (p *Policy) isVerification(t tool.Tool) bool { return p.verifying && t.Name == tool.RunCommand }

// checkVerify refuses a run whose verification a guardrail would block, before any work is paid for.
func (p *Policy) checkVerify(command string, unattended bool, at *field.Path) field.ErrorList {
	c := &call{tool: runCommand, args: runCommand.WithDefaults(tool.Args{tool.CommandArg: command}), callState: &callState{unconditional: true}}
	switch v := p.judge(c, (*call).spelledPath); {
	case !p.Cluster:
	case v.Action == block:
		return field.ErrorList{field.Forbidden(at, "is blocked by "+v.Explain()+"; choose another command")}
	case v.Action == approve && unattended:
		return field.ErrorList{field.Forbidden(at, "needs approval by "+v.Explain()+", which an unattended run cannot get; choose another command")}
	}
	return nil
}
