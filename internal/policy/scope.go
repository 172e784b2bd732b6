package policy

import (
	"cmp"
	"slices"

	"gatehouse.dev/gatehouse/internal/policy/shell"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// Scope describes why a call needs approval. An approval for the whole run covers each later call whose causes were
// all approved, and each later command with exactly the same arguments.
type Scope struct {
	// Parts are the parts of a command that are asked about, each with its rule.
	Parts []string
	// asking are the rules that ask, as a person is shown them.
	asking []askingRule

	tool   string
	causes []cause
	// exact is set if causes do not describe everything that the call runs. Only an identical call is then covered.
	exact bool
	// digest identifies the arguments of a run_command call. Questions that older agents saved have none.
	digest string
}

// cause is a rule that asks and, for run_command, the program that it asks about. An allowed program is a cause
// without a rule: it still counts, because it runs in the approved call's wider sandbox.
type cause struct{ rule, program string }

func (s Scope) with(other Scope) Scope {
	return Scope{
		Parts: slices.Concat(s.Parts, other.Parts), asking: slices.Concat(s.asking, other.asking),
		tool: cmp.Or(s.tool, other.tool), causes: slices.Concat(s.causes, other.causes),
		exact: s.exact || other.exact, digest: cmp.Or(s.digest, other.digest),
	}
}

// CoveredBy reports whether earlier approvals for the whole run, which had the given scopes, cover this scope.
func (s Scope) CoveredBy(approved []Scope) bool {
	if s.exact {
		return slices.ContainsFunc(approved, s.repeats)
	}
	granted := map[cause]bool{}
	for _, earlier := range approved {
		for _, c := range earlier.causes {
			if earlier.tool == s.tool && !earlier.exact {
				granted[c], granted[cause{program: c.program}] = true, true
			}
		}
	}
	return len(s.causes) > 0 && !slices.ContainsFunc(s.causes, func(c cause) bool { return !granted[c] })
}

// repeats reports whether the call is identical to an earlier call, and no additional rule asks about it now.
func (s Scope) repeats(earlier Scope) bool {
	return s.digest != "" && s.digest == earlier.digest && s.tool == earlier.tool &&
		!slices.ContainsFunc(s.causes, func(c cause) bool { return !slices.Contains(earlier.causes, c) })
}

// scope returns every reason for which this policy asks about a call. decided is the policy's verdict on the call.
func (p *Policy) scope(c *call, decided Verdict) Scope {
	s := Scope{tool: c.tool.Name, asking: []askingRule{p.askingRule(c, decided)}}
	rules := p.rulesAskingAboutCall(c, &s)
	if c.tool.Name != tool.RunCommand {
		for _, rule := range rules {
			s.causes = append(s.causes, cause{rule: rule})
		}
		return s
	}

	s.digest = tool.Digest(c.args)
	script := p.scriptOf(c)
	asked := map[*shell.Command]string{}
	if p.commands != nil {
		for _, a := range p.commands.Asking(script) {
			v := p.findingVerdict(a.Finding)
			asked[a.Command], s.Parts = v.Reason, append(s.Parts, v.explainPart())
			s.addAsking(p.askingRule(c, v))
		}
	}
	s.exact = len(script.Unknowns) > 0 || len(script.Commands) == 0
	for i := range script.Commands {
		command := &script.Commands[i]
		program, nameable := command.Signature()
		s.exact = s.exact || !nameable
		if command.Exempt && asked[command] == "" {
			continue
		}
		for _, rule := range rules {
			s.causes = append(s.causes, cause{rule, program})
		}
		if asked[command] != "" || !command.Use().ReadOnly {
			s.causes = append(s.causes, cause{asked[command], program})
		}
	}
	s.exact = s.exact || len(s.causes) == 0
	// A redirect is a cause too, because it lets a read-only program write anywhere in the approved call's wider
	// sandbox.
	for _, write := range script.Writes {
		s.causes, s.exact = append(s.causes, cause{program: "> " + write.Path}), s.exact || write.Path == ambiguous
	}
	return s
}

// rulesAskingAboutCall lists the rules that ask about the call as a whole. It adds the redirects that need approval
// to s.Parts, and the rules to s.asking.
func (p *Policy) rulesAskingAboutCall(c *call, s *Scope) []string {
	var verdicts []Verdict
	commands := p.commandsVerdict(c)
	for _, paths := range []pathView{(*call).resolvedPath, (*call).lexicalPath, (*call).spelledPath} {
		v := p.gatingVerdict(c, paths)
		if v.Action == "" && commands.Action == "" {
			v = p.modeVerdict(c.tool)
		}
		verdicts = append(verdicts, v, p.linkVerdict(c, paths), p.pinnedVerdict(c, paths))
	}
	for _, cause := range p.approvalCauses(c) {
		verdicts = append(verdicts, p.verdict(approve, cause))
	}
	if c.tool.Program != nil {
		verdicts = append(verdicts, commands) // its program is fixed
	}
	for v := range p.redirectVerdicts(c) {
		verdicts = append(verdicts, v)
		if v.Action == approve {
			s.Parts = append(s.Parts, v.explainPart())
		}
	}

	var rules []string
	for _, v := range verdicts {
		if v.Action == approve && !slices.Contains(rules, v.Reason) {
			rules = append(rules, v.Reason)
			s.addAsking(p.askingRule(c, v))
		}
	}
	return rules
}
