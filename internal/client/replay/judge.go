// Package replay judges recorded calls under other policies, and reports the verdicts that would change.
package replay

import (
	"cmp"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/recorded"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// The reasons for which a call is not judged.
const (
	whyLost      = "the journal was cut, and lacks the arguments or a person's edit of them"
	whyNoVerdict = "the call got no verdict to compare with, as its arguments were invalid or the run ended first"
	whyDeps      = "a condition reads deps, which the journal does not have"
	whySchema    = "a condition reads arguments whose defaults only the MCP server knows"
	whyPaths     = "the journal does not describe each change of the publication, as it has links or many files"
	whyUnnamed   = "no verdict names the run's ToolPolicy"
)

// Policies are the policies to try.
type Policies struct {
	// Own holds the ToolPolicies, by the Name of the policy whose runs each one judges.
	Own map[string]*policy.Policy
	// ForAll, if set, judges every run in place of those.
	ForAll *policy.Policy
	// Guardrails apply to every run.
	Guardrails []*policy.Policy
	// Inactive names the guardrails that were given, but that apply to no run.
	Inactive []string
}

// Advice ends the reasons for which a call is not judged, where the fix depends on the front end.
type Advice struct {
	Deps, Unnamed, NoPolicy, MissingPolicy, MissingGuardrail string
}

// Judge gives recorded calls their verdicts under the policies.
type Judge struct {
	Policies
	advice Advice
	gates  map[gateKey]*policy.Gate
}

type gateKey struct {
	own                *policy.Policy
	unattended, verify bool
}

// NewJudge returns a Judge. None of the policies may be in Audit.
func NewJudge(policies Policies, advice Advice) *Judge {
	return &Judge{policies, advice, map[gateKey]*policy.Gate{}}
}

// Verdict returns the verdict that a call would get now, or says why that is unknown.
func (j *Judge) Verdict(c *recorded.Call) (v policy.Verdict, whyNot string) {
	v, whyNot = j.underGiven(c)
	if name := c.Verdict.Policy(); (whyNot != "" || c.Verdict.Action.StricterThan(v.Action)) && j.lacksGuardrail(name) {
		return v, name + " decided" + j.advice.MissingGuardrail
	}
	return v, whyNot
}

// underGiven is Verdict, but takes the given guardrails to be all that there are.
func (j *Judge) underGiven(c *recorded.Call) (v policy.Verdict, whyNot string) {
	before := c.Verdict
	own, whyNot := j.ownPolicy(c.Run.Policy)
	switch {
	case whyNot != "":
		return v, whyNot
	case c.Lost:
		return v, whyLost
	case before.Action == "":
		return v, whyNoVerdict
	case before.BlockedByCircumstance():
		return before, ""
	}
	unattended := c.Run.Unattended && before.Action != v1alpha1.ActionApprove
	return j.judge(j.gate(gateKey{own, unattended, c.Verify}), c)
}

func (j *Judge) judge(gate *policy.Gate, c *recorded.Call) (policy.Verdict, string) {
	if args, isPublication := c.Publication(); isPublication {
		publication, complete := policy.RecordedPublication(args)
		v := gate.JudgePublication(publication)
		if !complete && v.Action == v1alpha1.ActionAllow { // The other changes can only turn allow into approve.
			return v, whyPaths
		}
		return v, ""
	}
	call, err := c.ForGate()
	t, exists := gate.Tool(c.Tool)
	// Dispatch has validated the arguments, unless the tool was missing then or its schema is the policy's.
	if exists && err == nil && (t.Program != nil || c.Verdict.Action == v1alpha1.ActionBlock) {
		_, err = t.Prepare(call.Args)
	}
	if exists && err != nil {
		const rule = "the arguments do not fit the tool's schema"
		return policy.Verdict{Action: v1alpha1.ActionBlock, Rule: rule, Reason: rule}, ""
	}
	v, inputs := gate.JudgeWithInputs(call)
	if inputs.Deps && c.Deps == nil {
		return v, whyDeps + j.advice.Deps
	}
	if t.Server != nil && inputs.Condition && v.Action != c.Verdict.Action {
		// The digest shows whether the server's schema added any defaults.
		if c.Digest == "" && v.ConditionFailed() || c.Digest != "" && c.Digest != tool.Digest(call.Args) {
			return v, whySchema
		}
	}
	return v, ""
}

// ownPolicy returns the ToolPolicy that judges a run. It is nil for a run that has none.
func (j *Judge) ownPolicy(name string) (own *policy.Policy, whyNot string) {
	own = cmp.Or(j.ForAll, j.Own[name])
	if own != nil || name == policy.NoPolicy && len(j.Guardrails)+len(j.Inactive) > 0 {
		return own, ""
	}
	switch {
	case name == policy.NoPolicy:
		return nil, "the run had no ToolPolicy" + j.advice.NoPolicy
	case name != "":
		return nil, "the run had " + name + j.advice.MissingPolicy
	case len(j.Own) == 1:
		for _, only := range j.Own {
			return only, ""
		}
	}
	return nil, whyUnnamed + j.advice.Unnamed
}

func (j *Judge) lacksGuardrail(name string) bool {
	return strings.HasPrefix(name, v1alpha1.ClusterToolPolicyKind) && !slices.Contains(j.Inactive, name) &&
		!slices.ContainsFunc(j.Guardrails, func(p *policy.Policy) bool { return p.Name == name })
}

func (j *Judge) gate(key gateKey) *policy.Gate {
	if j.gates[key] == nil {
		policies := slices.Clone(j.Guardrails)
		if key.own != nil {
			policies = append(policies, key.own)
		}
		gate, _ := policy.NewGate(policies, key.unattended) // There is one ToolPolicy at most, and it is enforced.
		if key.verify {
			gate = gate.ForVerify()
		}
		j.gates[key] = gate
	}
	return j.gates[key]
}
