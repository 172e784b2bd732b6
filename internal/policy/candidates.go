package policy

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

// inAudit checks spec.enforcement, and reports whether it is Audit.
func (c *compiler) inAudit(enforcement v1alpha1.Enforcement) bool {
	valid := []v1alpha1.Enforcement{v1alpha1.EnforcementEnforce, v1alpha1.EnforcementAudit}
	return strict.OneOf(&c.Checker, specPath.Child("enforcement"), enforcement, valid) == v1alpha1.EnforcementAudit
}

// candidateFor returns the Kind/name of the policy that a candidate would replace, or "" if it may replace any.
func (c *compiler) candidateFor(target *v1alpha1.CandidateTarget) string {
	if target == nil {
		return ""
	}
	path, name := specPath.Child("candidateFor"), v1alpha1.ToolPolicyKind+"/"+target.Name
	switch {
	case !c.policy.Audit:
		c.Problem(path, "is only for a policy in Audit; set enforcement: Audit, or remove it")
	case len(validation.IsDNS1123Subdomain(target.Name)) > 0:
		c.Invalid(path.Child("name"), target.Name, "must be the name of a ToolPolicy in the same namespace, such as coding")
	case name == c.policy.Name:
		c.Invalid(path.Child("name"), target.Name, "is this policy's own name; give the candidate another, so that the policy in force stays")
	}
	return name
}

// Enforced returns a copy of the policy that is not in Audit.
func (p *Policy) Enforced() *Policy {
	enforced := *p
	enforced.Audit = false
	return &enforced
}

// WithCandidates returns a copy of the gate that also tries each candidate, a ToolPolicy in Audit, in place of the
// run's own policy. Candidates never change the gate's verdicts.
func (g *Gate) WithCandidates(candidates []*Policy) *Gate {
	adapted := *g
	adapted.candidates = nil
	for _, p := range candidates {
		if gate, err := NewGate(slices.Concat([]*Policy{p.Enforced()}, g.enforced[1:]), g.unattended); err == nil {
			adapted.candidates = append(adapted.candidates, gate)
		}
	}
	return &adapted
}

// Candidates returns, for each candidate, the gate that the run would have under that candidate and the guardrails.
func (g *Gate) Candidates() []*Gate { return g.candidates }

// adaptCandidates applies to each candidate's gate the change that is being made to the run's own gate.
func (g *Gate) adaptCandidates(adapt func(*Gate) *Gate) (adapted []*Gate) {
	for _, candidate := range g.candidates {
		adapted = append(adapted, adapt(candidate))
	}
	return adapted
}

// NoteCandidate adds a candidate's verdict on the same call to v.Audit, if its action differs from v's.
func (v *Verdict) NoteCandidate(candidate *Gate, would Verdict) {
	if would.Action == v.Action {
		return
	}
	why, name := would.Explain(), candidate.own().Name
	if !strings.HasPrefix(why, name+" ") {
		why = name + " with " + why
	}
	v.Audit = append(v.Audit, auditLine(would.Action, why))
}

const auditPrefix = "would be "

func auditLine(action v1alpha1.Action, why string) string {
	return fmt.Sprintf("%s%s: %s", auditPrefix, action, why)
}

// SplitAudit parses an entry of Verdict.Audit. The reason begins with the name of the policy in Audit.
func SplitAudit(line string) (action v1alpha1.Action, reason string) {
	would, reason, _ := strings.Cut(strings.TrimPrefix(line, auditPrefix), ": ")
	return v1alpha1.Action(would), reason
}
