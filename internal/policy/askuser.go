package policy

import (
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// letsModelAsk is the rule that the verdict on a call of ask_user cites, unless a policy blocks the call.
const letsModelAsk = "lets the model ask questions"

// withAskUser adds the built-in ask_user to tools, unless a custom tool has that name.
func withAskUser(tools []tool.Tool) []tool.Tool {
	if _, taken := tool.Find(tools, tool.AskUser); taken {
		return tools
	}
	return append(tools, tool.Asking())
}

// admitAskUser gives an attended run ask_user. A run with no other tool gets it only if its policy lists it, as the
// run's model may not support tools.
func (g *Gate) admitAskUser() {
	hasNoTools := len(g.tools) == 0 && len(g.servers) == 0 && !g.own().permissions.allow.has(tool.AskUser)
	if _, taken := tool.Find(g.declared, tool.AskUser); taken || g.unattended || hasNoTools {
		return
	}
	g.declared = append(g.declared, tool.Asking())
	if g.omissionVerdict(tool.Asking()).Action != block {
		g.tools = append(g.tools, tool.Asking())
	}
}

// ruleBlockingEveryQuestion returns the first rule that names ask_user if it blocks without a condition, or else "".
func (p *Policy) ruleBlockingEveryQuestion() string {
	rules := p.gatingRules()
	i := slices.IndexFunc(rules, func(r *gatingRule) bool { return r.covers(tool.Asking()) })
	if i < 0 || rules[i].action != block || rules[i].when != nil || rules[i].onPath() {
		return ""
	}
	return rules[i].field
}

// judgeAskUser returns approve, unless a rule that names ask_user blocks the call. No mode or default applies.
func (p *Policy) judgeAskUser(c *call, paths pathView) Verdict {
	return stricter(p.verdict(approve, letsModelAsk), stricter(p.gatingVerdict(c, paths), p.pinnedVerdict(c, paths)))
}

// askUserQuestion returns the one Approval of a call of ask_user. An answer lets no call run, so one person is enough,
// and the approvers of any policy may give it. The gateway adds the run's creator to them.
func (g *Gate) askUserQuestion() Question {
	// An exact scope with no digest covers no later call.
	q := Question{Reason: g.own().Name + " " + letsModelAsk, Scope: Scope{tool: tool.AskUser, exact: true}, policy: tool.AskUser}
	var users, groups []string
	for _, p := range g.enforced {
		if named := p.approvals.approvers; named != nil {
			users, groups = append(users, named.Users...), append(groups, named.Groups...)
		}
	}
	if len(users)+len(groups) > 0 {
		slices.Sort(users)
		slices.Sort(groups)
		q.Approvers = &v1alpha1.Approvers{Users: slices.Compact(users), Groups: slices.Compact(groups)}
	}
	return q
}

// needsCustomAskUser reports whether a guardrail's test is about a custom tool named ask_user. The built-in tool is
// never allowed unasked.
func (t test) needsCustomAskUser() bool { return t.call.Tool == tool.AskUser && t.expect == allow }

// AsksUser reports whether the verdict puts a model's question to a person.
func (v Verdict) AsksUser() bool {
	return v.Action == approve && strings.HasSuffix(v.Rule, " "+letsModelAsk)
}
