// Package policy decides what happens to a tool call: it runs, waits for a person, or is refused. It
// also derives from the same rules what a sandboxed process may touch. It does no I/O.
package policy

import (
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/policy/command"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const (
	allow   = v1alpha1.ActionAllow
	approve = v1alpha1.ActionApprove
	block   = v1alpha1.ActionBlock
)

// Policy is a valid ToolPolicy or ClusterToolPolicy, ready to judge calls. It does not change.
type Policy struct {
	// Name is Kind/name, as verdicts cite it.
	Name string
	// Cluster marks a ClusterToolPolicy, and Audit one whose verdicts are only recorded.
	Cluster, Audit bool
	// CandidateFor is the Name of the policy that a ToolPolicy in Audit would replace, or "" for any.
	CandidateFor string
	// Warnings point out what is valid but probably not meant.
	Warnings []string
	// Dead are the entries that can never match. They are refused in a new policy, but a stored one loads.
	Dead field.ErrorList

	profile     v1alpha1.Profile
	customTools []tool.Tool
	servers     []Server
	permissions permissions
	gating      *gating
	commands    *command.Rules
	sandbox     sandbox
	network     *network
	runs        runRules
	approvals   approvalRules
	// named has the rules that have a name, and settings is a digest of all but the rules and the tests.
	named    map[string]namedRule
	settings digest

	// restrictsByGlob says that a gating rule would allow more if its globs matched nothing.
	restrictsByGlob bool

	// verifying marks the copy that ForVerify makes.
	verifying bool

	tests []test
	pins  []*pin
	// unverified are the names in a ClusterToolPolicy that only some ToolPolicy could declare.
	unverified []string
}

// empty is the policy of a run that names none.
var empty = &Policy{Name: "(no policy)", profile: v1alpha1.ProfileSecure}

// judge gives this policy's verdict on a call, with its paths read one way.
func (p *Policy) judge(c *call, paths view) Verdict {
	if p.vouchesFor(c.tool) {
		return byRule(allow, "spec.verify")
	}
	if cause := p.omits(c.tool); cause != "" {
		return p.blockFor(cause)
	}
	v := stricter(p.commandsVerdict(c), p.gatingVerdict(c, paths))
	if v.Action == "" {
		v = p.modeVerdict(c.tool)
	}
	for redirect := range p.redirectVerdicts(c) {
		v = stricter(v, redirect)
	}
	for _, cause := range p.demandsForApproval(c) {
		v = stricter(v, p.verdict(approve, cause))
	}
	for _, other := range [...]Verdict{p.hiddenVerdict(c, paths), p.linkVerdict(c, paths), p.editVerdict(c, paths), p.fetchVerdict(c)} {
		v = stricter(v, other)
	}
	return stricter(v, p.pinnedVerdict(c, paths))
}

// judgeByAll gives the strictest verdict of the policies on a call. Its paths are read where they
// really lead, where they would without links, and as they are spelled.
func judgeByAll(policies []*Policy, c *call) (v Verdict, spellingCost bool) {
	strictest := func(v Verdict, paths view) Verdict {
		for _, p := range policies {
			v = stricter(v, p.judge(c, paths))
		}
		return v
	}
	if v = strictest(v, (*call).real); !c.pathMattered {
		return v, false
	}
	byPlace := strictest(v, (*call).located)
	v = strictest(byPlace, (*call).spelled)
	return v, v.Action.StricterThan(byPlace.Action)
}

// verdict is that of one of the policy's rules. Its name must quote nothing of the call.
func (p *Policy) verdict(action v1alpha1.Action, rule string) Verdict {
	return byRule(action, p.Name+" "+rule)
}

// blockFor blocks for a cause that begins with the field that decided, and may go on to quote the call.
func (p *Policy) blockFor(cause string) Verdict {
	field, _, _ := strings.Cut(cause, " ")
	v := p.verdict(block, strings.TrimRight(field, ":,"))
	v.Reason = p.Name + " " + cause
	return v
}
