package policy

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/strict"
)

const defaultApprovalTimeout = time.Hour

type approvalRules struct {
	// timeout is zero if the policy sets none.
	timeout        time.Duration
	approvers      *v1alpha1.Approvers
	noSelfApproval bool
	rehearse       bool
}

func (c *compiler) approvalRules(path *field.Path, spec *v1alpha1.ApprovalRules) approvalRules {
	if named := spec.Approvers; named != nil {
		at := path.Child("approvers")
		strict.Each(&c.Checker, at.Child("users"), named.Users, c.subject)
		strict.Each(&c.Checker, at.Child("groups"), named.Groups, c.subject)
		if len(named.Users)+len(named.Groups) == 0 {
			c.Problem(at, "names nobody; list users or groups, or remove it")
		}
	}
	return approvalRules{
		timeout:        c.duration(path.Child("timeout"), spec.Timeout),
		approvers:      spec.Approvers,
		noSelfApproval: spec.AllowSelfApproval != nil && !*spec.AllowSelfApproval,
		rehearse:       spec.Rehearse,
	}
}

func (c *compiler) subject(path *field.Path, name string) string {
	if name == "" || name != strings.TrimSpace(name) || len(name) > 256 {
		c.Invalid(path, name, "must be a name as kubectl auth whoami shows it")
	} else if strings.Contains(name, "*") {
		c.Dead(path, name, "is an exact name, not a glob; name a group instead")
	}
	return name
}

// ApprovalTimeout returns how long an Approval waits for a decision: the shortest timeout among the policies.
func (g *Gate) ApprovalTimeout() time.Duration {
	timeout := cmp.Or(g.own().approvals.timeout, defaultApprovalTimeout)
	for _, p := range g.enforced {
		timeout = min(timeout, cmp.Or(p.approvals.timeout, timeout))
	}
	return timeout
}

// Rehearses reports whether a process gets a trial run before a person is asked to approve it.
func (g *Gate) Rehearses() bool {
	return slices.ContainsFunc(g.enforced, func(p *Policy) bool { return p.approvals.rehearse })
}

// Question is one Approval that a call needs.
type Question struct {
	// Approvers are the people whom the asking policy names. Nil means anyone.
	Approvers      *v1alpha1.Approvers
	NoSelfApproval bool
	// Reason says which policy and rule ask.
	Reason string
	Scope  Scope

	// policy is the name of the policy that lists the approvers.
	policy string
}

// AnsweredBy reports whether the approval of another question also answers q.
func (q Question) AnsweredBy(approved Question) bool {
	samePeople := q.Approvers == nil || q.policy == approved.policy && fmt.Sprintf("%q", *q.Approvers) == fmt.Sprintf("%q", *approved.Approvers)
	return samePeople && (approved.NoSelfApproval || !q.NoSelfApproval)
}

// acceptsApproval reports whether the approved questions include one that this policy accepts. A policy that names
// approvers accepts only their approval.
func (p *Policy) acceptsApproval(approved []Question) bool {
	return slices.ContainsFunc(approved, func(q Question) bool { return p.approvals.approvers == nil || q.policy == p.Name })
}

// questions returns the Approvals that a call with the verdict approve needs: one for each asking policy that names
// approvers, or else a single Approval that anyone may decide.
func (g *Gate) questions(c *call) []Question {
	anyone := Question{NoSelfApproval: slices.ContainsFunc(g.enforced, func(p *Policy) bool { return p.approvals.noSelfApproval })}

	var named []Question
	for _, p := range g.enforced {
		switch v, _ := strictestVerdict([]*Policy{p}, c); {
		case v.Action == allow:
		case p.approvals.approvers == nil:
			anyone.Reason, anyone.Scope = cmp.Or(anyone.Reason, v.Explain()), anyone.Scope.with(p.scope(c))
		default:
			named = append(named, Question{
				Approvers: p.approvals.approvers, NoSelfApproval: anyone.NoSelfApproval, Reason: v.Explain(), Scope: p.scope(c), policy: p.Name,
			})
		}
	}
	if len(named) == 0 {
		return []Question{anyone}
	}
	for i := range named {
		named[i].Scope = named[i].Scope.with(anyone.Scope) // named approvers answer for the other policies too
	}
	return named
}
