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

// Policy is a compiled, valid ToolPolicy or ClusterToolPolicy. It is immutable.
type Policy struct {
	// Name is Kind/name, as verdicts cite it.
	Name string
	// Cluster is set for a ClusterToolPolicy. Audit is set if the policy's verdicts are recorded but not enforced.
	Cluster, Audit bool
	// CandidateFor is the Name of the policy that a ToolPolicy in Audit would replace, or "" for any.
	CandidateFor string
	// Warnings point out what is valid but probably not meant.
	Warnings []string
	// Dead are the entries that can never match. Admission refuses them in a new policy, but a stored policy still
	// loads.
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
	// publishing is nil if the spec has no such block.
	publishing *publishing
	// named holds the rules that have a name. settings is a digest of the spec without rules and tests. See
	// Gate.Basis.
	named    map[string]namedRule
	settings digest

	// restrictsByGlob is set if a gating rule would allow more when its globs match nothing.
	restrictsByGlob bool

	// verifying marks the copy that ForVerify makes.
	verifying bool

	tests []test
	pins  []*pin
	// unverified are the tool names in a ClusterToolPolicy that are not built in, and so cannot be checked.
	unverified []string
}

// defaultPolicy is the policy of a run that has no policyRef.
var defaultPolicy = &Policy{Name: NoPolicy, profile: v1alpha1.ProfileSecure}

// judge returns this policy's verdict on a call under one pathView. Each block of the spec gives a verdict or none,
// and the strictest verdict wins.
func (p *Policy) judge(c *call, paths pathView) Verdict {
	if p.isVerification(c.tool) {
		return byRule(allow, "spec.verify")
	}
	if cause := p.whyOmitted(c.tool); cause != "" {
		return p.blockFor(cause)
	}
	if c.tool.AsksUser() {
		return p.judgeAskUser(c, paths)
	}
	v := stricter(p.commandsVerdict(c), p.gatingVerdict(c, paths))
	if v.Action == "" {
		v = p.modeVerdict(c.tool)
	}
	for redirect := range p.redirectVerdicts(c) {
		v = stricter(v, redirect)
	}
	for _, cause := range p.approvalCauses(c) {
		v = stricter(v, p.verdict(approve, cause))
	}
	for _, other := range [...]Verdict{p.hiddenVerdict(c, paths), p.linkVerdict(c, paths), p.editVerdict(c, paths), p.fetchVerdict(c)} {
		v = stricter(v, other)
	}
	return stricter(v, p.pinnedVerdict(c, paths))
}

// strictestVerdict returns the strictest verdict of the policies on a call, under all three views of its paths.
// stricterAsSpelled is set if the way the path was spelled is the only reason for that verdict.
func strictestVerdict(policies []*Policy, c *call) (v Verdict, stricterAsSpelled bool) {
	strictest := func(v Verdict, paths pathView) Verdict {
		for _, p := range policies {
			v = stricter(v, p.judge(c, paths))
		}
		return v
	}
	v = strictest(v, (*call).resolvedPath)
	if !c.pathWasRead {
		return v, false
	}
	byLocation := strictest(v, (*call).lexicalPath)
	v = strictest(byLocation, (*call).spelledPath)
	return v, v.Action.StricterThan(byLocation.Action)
}

// verdict returns the verdict of one of the policy's rules. The rule's name must not quote the call.
func (p *Policy) verdict(action v1alpha1.Action, rule string) Verdict {
	return byRule(action, p.Name+" "+rule)
}

// blockFor returns a block verdict. The cause starts with the field that decided, and the rest of it may quote the
// call.
func (p *Policy) blockFor(cause string) Verdict {
	field, _, _ := strings.Cut(cause, " ")
	v := p.verdict(block, strings.TrimRight(field, ":,"))
	v.Reason = p.Name + " " + cause
	return v
}
