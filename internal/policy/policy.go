// Package policy decides what happens to a tool call: it runs, waits for a person, or is refused. It
// also derives from the same rules what a sandboxed process may touch. It does no I/O.
package policy

import (
	"fmt"
	"slices"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/tool"
)

const defaultApprovalTimeout = time.Hour

// Policy is a valid policy, ready to judge calls.
type Policy struct {
	// Name is Kind/name, as verdicts cite it.
	Name string
	// Warnings point out what is valid but probably not meant.
	Warnings []string

	profile         v1alpha1.Profile
	gating          *gating
	approvalTimeout time.Duration
}

// Empty returns the policy of a run that names none.
func Empty() *Policy {
	return &Policy{Name: "(no policy)", profile: v1alpha1.ProfileSecure, approvalTimeout: defaultApprovalTimeout}
}

var profiles = []v1alpha1.Profile{
	v1alpha1.ProfileReadOnly, v1alpha1.ProfileSecure, v1alpha1.ProfileCoding, v1alpha1.ProfileFull,
}

// leastProfile returns the first profile that holds a built-in tool.
func leastProfile(t tool.Tool) v1alpha1.Profile {
	switch {
	case t.Category == tool.Read:
		return v1alpha1.ProfileReadOnly
	case t.Name == tool.RunCommand:
		return v1alpha1.ProfileCoding
	default:
		return v1alpha1.ProfileSecure
	}
}

// omits returns the setting that keeps a tool from existing, or "" if it exists.
func (p *Policy) omits(t tool.Tool) string {
	if slices.Index(profiles, p.profile) < slices.Index(profiles, leastProfile(t)) {
		return fmt.Sprintf("profile: %s (%s needs %s)", p.profile, t.Name, leastProfile(t))
	}
	return ""
}

// judge gives this policy's verdict on a call to a tool that exists, with its paths read one way.
func (p *Policy) judge(c *call, paths view) Verdict {
	v := p.baseVerdict(c, paths)
	if v.Action == v1alpha1.ActionAllow && c.args[tool.EscalateArg] == true {
		v = p.verdict(v1alpha1.ActionApprove, "escalate: true")
	}
	return v
}

func (p *Policy) baseVerdict(c *call, paths view) Verdict {
	if p.gating == nil {
		if c.tool.Category == tool.Read {
			return p.verdict(v1alpha1.ActionAllow, "default mode: reading is allowed")
		}
		return p.verdict(v1alpha1.ActionApprove, "default mode: all but reading needs approval")
	}
	if r := p.gating.match(c, paths); r != nil {
		v := p.verdict(r.action, r.field)
		v.Message = r.message
		return v
	}
	if p.gating.fallback == "" {
		return p.verdict(v1alpha1.ActionAllow, "gating.default (unset)")
	}
	return p.verdict(p.gating.fallback, "gating.default")
}

func (p *Policy) verdict(action v1alpha1.Action, cause string) Verdict {
	return Verdict{Action: action, Reason: p.Name + " " + cause}
}
