package policy

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// Gate judges the calls of one run. It does not change, and is safe for concurrent use.
type Gate struct {
	policy     *Policy
	unattended bool
	tools      []tool.Tool
}

// NewGate returns the gate of a run under a policy. In an unattended run nobody can be asked.
func NewGate(p *Policy, unattended bool) *Gate {
	tools := slices.DeleteFunc(tool.Builtin(), func(t tool.Tool) bool { return p.omits(t) != "" })
	return &Gate{policy: p, unattended: unattended, tools: tools}
}

// LoadGate returns the gate of a run under the policy objects that apply to it.
func LoadGate(objects []json.RawMessage, unattended bool) (*Gate, error) {
	p := Empty()
	if len(objects) > 1 {
		return nil, fmt.Errorf("a run has one policy, not %d", len(objects))
	}
	for _, raw := range objects {
		var errs field.ErrorList
		if p, errs = Load(raw); len(errs) > 0 {
			return nil, errs.ToAggregate()
		}
	}
	return NewGate(p, unattended), nil
}

// Tools returns the tools that exist for the run.
func (g *Gate) Tools() []tool.Tool { return g.tools }

// Tool finds a tool among those that exist for the run.
func (g *Gate) Tool(name string) (tool.Tool, bool) { return tool.Find(g.tools, name) }

// ApprovalTimeout is how long an Approval waits for its decision.
func (g *Gate) ApprovalTimeout() time.Duration { return g.policy.approvalTimeout }

// Judge gives the verdict on a call. It fills in the defaults of args, but does not validate them.
func (g *Gate) Judge(name string, args tool.Args, resolve Resolver) Verdict {
	t, exists := g.Tool(name)
	if !exists {
		return g.missingTool(name)
	}
	c := &call{tool: t, args: t.WithDefaults(args), resolve: resolve}

	byPlace := stricter(g.policy.judge(c, c.real), g.policy.judge(c, c.located))
	v := stricter(byPlace, g.policy.judge(c, c.spelled))
	spellingCost := v.stricterThan(byPlace)
	if t.OnPath {
		v.Path = c.real(tool.PathArg)
	}
	if refusal, refused := pathRefusal(c); refused {
		return refusal
	}

	v = g.finish(v)
	if _, unclear := workspace.Clean(v.Path); spellingCost && unclear == nil {
		advice := fmt.Sprintf("Only the spelling of the path counted against this call: write it as %q.", v.Path)
		v.Message = strings.TrimSpace(v.Message + " " + advice)
	}
	return v
}

// finish applies what holds whichever rule decided, and words the refusal.
func (g *Gate) finish(v Verdict) Verdict {
	switch {
	case v.Action == v1alpha1.ActionAllow:
		v.Message = ""
	case v.Action == v1alpha1.ActionBlock:
		v.Message = cmp.Or(v.Message, fmt.Sprintf("This call is blocked by %s. Do not retry it.", v.Reason))
	case g.unattended:
		const unavailable = "Approval is not available, as this run is unattended. Do not retry this call."
		v.Message = cmp.Or(v.Message, fmt.Sprintf("This call needs a person's approval (%s).", v.Reason)) + " " + unavailable
		v.Action, v.Reason = v1alpha1.ActionBlock, v.Reason+", in an unattended run"
	}
	return v
}

// pathRefusal blocks a call whose path could not be resolved, and a file tool that would leave the workspace.
func pathRefusal(c *call) (Verdict, bool) {
	_, hasPath := c.args[tool.PathArg].(string)
	leaves := c.tool.OnPath && hasPath && c.real(tool.PathArg) == ambiguous
	switch {
	case c.err != nil:
		return Verdict{
			Action:  v1alpha1.ActionBlock,
			Reason:  "the path cannot be resolved",
			Message: fmt.Sprintf("This call is blocked, as its path cannot be resolved: %v.", c.err),
		}, true
	case leaves:
		return Verdict{
			Action:  v1alpha1.ActionBlock,
			Reason:  "the path leads out of the workspace",
			Message: "This call is blocked, as its path leads out of the workspace. File tools work only inside it.",
		}, true
	}
	return Verdict{}, false
}

func (g *Gate) missingTool(name string) Verdict {
	cause := "has no such tool"
	if t, builtin := tool.Find(tool.Builtin(), name); builtin {
		cause = g.policy.omits(t)
	}
	v := g.policy.verdict(v1alpha1.ActionBlock, cause)
	v.Message = fmt.Sprintf("This call is blocked: there is no tool %q in this run. Use only the tools that you were given.",
		text.Cut(name, 64))
	return v
}
