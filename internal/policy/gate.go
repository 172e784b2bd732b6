package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// Gate judges the calls of one run by all of the run's policies. It is immutable and safe for concurrent use.
type Gate struct {
	// enforced holds the run's own policy first, and then the guardrails. audited holds the guardrails in Audit.
	enforced, audited      []*Policy
	unattended, plainShell bool
	unserved               []string
	// declared are the built-in tools and the custom tools. tools is the subset that the run is offered.
	declared, tools []tool.Tool
	regions         map[bool]func() []workspace.Region

	servers []Server
	// withheld holds, by name, the verdict on each declared MCP server that the run may not use.
	withheld map[string]Verdict
	// listed is set once tools includes what the MCP servers have listed.
	listed bool

	candidates []*Gate

	// publication is set in the copy that ForPublication makes.
	publication *Publication
}

// NewGate returns the gate of a run under any number of ClusterToolPolicies and at most one
// ToolPolicy. In an unattended run nobody can be asked.
func NewGate(policies []*Policy, unattended bool) (*Gate, error) {
	g := &Gate{enforced: []*Policy{defaultPolicy}, unattended: unattended}
	for _, p := range policies {
		switch {
		case p.Audit && !p.Cluster:
			return nil, fmt.Errorf("%s is in Audit, so it cannot be a run's own policy", p.Name)
		case p.Audit:
			g.audited = append(g.audited, p)
		case p.Cluster:
			g.enforced = append(g.enforced, p)
		case g.own() == defaultPolicy:
			g.enforced[0] = p
		default:
			return nil, fmt.Errorf("a run has one policy of its own, not both %s and %s", g.own().Name, p.Name)
		}
	}
	g.declared = append(tool.Builtin(), g.own().customTools...)
	g.tools = slices.DeleteFunc(slices.Clone(g.declared), func(t tool.Tool) bool { return g.omissionVerdict(t).Action == block })
	g.admitServers()
	g.admitAskUser()
	g.regions = map[bool]func() []workspace.Region{
		false: sync.OnceValue(func() []workspace.Region { return g.deriveRegions(nil) }),
		true:  sync.OnceValue(func() []workspace.Region { return g.deriveRegions(g.enforced) }),
	}
	return g, nil
}

func (g *Gate) own() *Policy { return g.enforced[0] }

// Unattended reports whether the run is one in which nobody can be asked.
func (g *Gate) Unattended() bool { return g.unattended }

// Tools returns the tools that exist for the run.
func (g *Gate) Tools() []tool.Tool { return g.tools }

// Image describes what a toolbox image lacks, compared with the default image.
type Image struct {
	// Unserved are the tools for which the image has no interpreter.
	Unserved []string
	// PlainShell is set if sh runs the commands. It parses some of them differently from bash.
	PlainShell bool
}

// ForImage returns a copy of the gate for a run in the given image.
func (g *Gate) ForImage(image Image) *Gate {
	adapted := *g
	adapted.tools = slices.DeleteFunc(slices.Clone(g.tools), func(t tool.Tool) bool { return slices.Contains(image.Unserved, t.Name) })
	adapted.plainShell, adapted.unserved = image.PlainShell, image.Unserved
	adapted.candidates = g.adaptCandidates(func(c *Gate) *Gate { return c.ForImage(image) })
	return &adapted
}

// Tool finds a tool among those that exist for the run.
func (g *Gate) Tool(name string) (tool.Tool, bool) {
	if t, exists := tool.Find(g.tools, name); exists || g.listed {
		return t, exists
	}
	if t, possible := g.unlisted(name); possible && g.omissionVerdict(t).Action != block {
		return t, true
	}
	return tool.Tool{}, false
}

// Judge returns the verdict on a call. It fills in the defaults of the arguments, but does not validate them.
func (g *Gate) Judge(given Call) Verdict {
	return g.judge(given, &callState{})
}

// JudgeForRun is Judge for a caller that will act on the verdict. It also sets Questions, Exclusive and WrittenWithGit.
func (g *Gate) JudgeForRun(given Call) Verdict {
	return g.judge(given, &callState{questions: true})
}

func (g *Gate) judge(given Call, shared *callState) Verdict {
	t, exists := g.Tool(given.Tool)
	if !exists {
		return g.missingTool(given.Tool)
	}
	if t.Name == tool.Publish {
		return g.judgePublication(*g.publication)
	}
	c := g.newCall(t, given, shared)
	v, stricterAsSpelled := strictestVerdict(g.enforced, c)
	if t.OnPath {
		v.Path = c.resolvedPath(tool.PathArg)
	}
	if refusal, refused := pathRefusal(c); refused {
		return refusal
	}
	v = g.finish(v)
	if v.Action == approve && shared.questions {
		v.Questions = g.questions(c)
	}
	v.Exclusive = shared.questions && c.runsGit()
	if v.Exclusive && v.Action == allow {
		v.WrittenWithGit = g.writtenWithGit(c)
	}
	if _, unclear := workspace.Clean(v.Path); stricterAsSpelled && unclear == nil {
		advice := fmt.Sprintf("Only the spelling of the path counted against this call: write it as %q.", v.Path)
		v.Message = strings.TrimSpace(v.Message + " " + advice)
	}

	c.links = slices.Concat(given.Links, given.AuditLinks)
	for _, p := range g.audited {
		would, _ := strictestVerdict([]*Policy{p}, c)
		if cause := p.whyServerForbidden(t.Server); cause != "" {
			would = p.blockFor(cause)
		}
		would = g.finish(would)
		if would.Action.StricterThan(v.Action) {
			v.Audit = append(v.Audit, auditLine(would.Action, would.Explain()))
		}
	}
	return v
}

func (g *Gate) newCall(t tool.Tool, given Call, shared *callState) *call {
	shared.deps, shared.resolve, shared.redirects = given.Deps, given.Resolve, g.own().commands != nil
	shared.plainShell, shared.links, shared.configuresGit = g.plainShell, given.Links, given.ConfiguresGit
	return &call{tool: t, args: t.WithDefaults(given.Args), callState: shared}
}

// finish writes the message that the model gets for a refusal, and turns approve into block in an unattended run.
func (g *Gate) finish(v Verdict) Verdict {
	switch {
	case v.Action == allow:
		v.Message = ""
	case v.Action == block:
		v.Message = cmp.Or(v.Message, fmt.Sprintf("This call is blocked by %s. Do not retry it.", v.Explain()))
	case g.unattended:
		const unavailable = "Approval is not available, as this run is unattended. Do not retry this call."
		v.Message = cmp.Or(v.Message, fmt.Sprintf("This call needs a person's approval (%s).", v.Explain())) + " " + unavailable
		v.Action, v.Rule, v.Reason = block, v.Rule+unattendedSuffix, v.Reason+unattendedSuffix
	}
	return v
}

// pathRefusal blocks a call whose path could not be resolved, and a file tool that would leave the workspace.
func pathRefusal(c *call) (v Verdict, refused bool) {
	_, hasPath := c.args[tool.PathArg].(string)
	leaves := c.tool.OnPath && hasPath && c.resolvedPath(tool.PathArg) == ambiguous
	switch {
	case c.err != nil:
		v = byRule(block, "the path cannot be resolved")
		v.Message = fmt.Sprintf("This call is blocked, as its path cannot be resolved: %v.", c.err)
	case leaves:
		v = byRule(block, "the path leads out of the workspace")
		v.Message = "This call is blocked, as its path leads out of the workspace. File tools work only inside it."
	}
	return v, v.Action == block
}

// omissionVerdict returns the block verdict of the first policy that removes a tool from the run, or the zero Verdict.
func (g *Gate) omissionVerdict(t tool.Tool) Verdict {
	for _, p := range g.enforced {
		if cause := p.whyOmitted(t); cause != "" && !p.isVerification(t) {
			return p.blockFor(cause)
		}
	}
	return Verdict{}
}

func (g *Gate) missingTool(name string) Verdict {
	v := g.own().verdict(block, "has no such tool")
	if t, declared := tool.Find(g.declared, name); declared {
		v = stricter(g.omissionVerdict(t), byRule(block, "the toolbox's image cannot serve this tool"))
	} else if t, possible := g.unlisted(name); possible {
		v = stricter(g.omissionVerdict(t), byRule(block, "the MCP server does not list this tool"))
	} else if server, isMCP := tool.ServerOf(name); isMCP {
		v = stricter(g.withheld[server], v)
	}
	v.Message = fmt.Sprintf("This call is blocked: there is no tool %q in this run. Use only the tools that you were given.",
		text.Cut(name, 64))
	return v
}
