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

const (
	defaultApprovalTimeout = time.Hour
	maxRequired            = 10
)

type approvalRules struct {
	// timeout is zero if the policy sets none.
	timeout        time.Duration
	approvers      *v1alpha1.Approvers
	noSelfApproval bool
	rehearse       bool
	// required is zero if the policy sets no number.
	required int32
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
	rules := approvalRules{
		timeout:        c.duration(path.Child("timeout"), spec.Timeout),
		approvers:      spec.Approvers,
		noSelfApproval: spec.AllowSelfApproval != nil && !*spec.AllowSelfApproval,
		rehearse:       spec.Rehearse,
	}
	if spec.Required != nil {
		rules.required = *spec.Required
		c.checkRequired(path.Child("required"), rules)
	}
	return rules
}

// checkRequired refuses a number of people that is out of range, or that the listed users cannot reach.
func (c *compiler) checkRequired(path *field.Path, rules approvalRules) {
	required := int(rules.required)
	if required < 1 || required > maxRequired {
		c.Problem(path, "is %d; write a number from 1 to %d", required, maxRequired)
		return
	}
	if rules.approvers == nil || len(rules.approvers.Groups) > 0 {
		return
	}
	switch users := len(slices.Compact(slices.Sorted(slices.Values(rules.approvers.Users)))); {
	case users < required:
		c.Problem(path, "is %d, but the number of different users in approvers is %d; list more users or a group, or lower it", required, users)
	case users == required && rules.noSelfApproval:
		c.Warn(path, "needs every listed user, so no call can be approved in a run that one of them creates; list another user")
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

// Question is what one set of people must approve of a call. It takes an Approval for each required person.
type Question struct {
	// Approvers are the people whom the asking policy names. Nil means anyone.
	Approvers      *v1alpha1.Approvers
	NoSelfApproval bool
	// Required is how many different people must approve. Zero means one.
	Required int32
	// Reason says which policy and rule ask.
	Reason string
	Scope  Scope

	// policy is the name of the policy that lists the approvers.
	policy string
}

// People returns how many different people must approve.
func (q Question) People() int { return max(int(q.Required), 1) }

// AnsweredBy reports whether a person's approval of another question also counts for q.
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
	if c.tool.AsksUser() {
		return []Question{g.askUserQuestion()}
	}
	return g.questionsOf(func(p *Policy) (v Verdict, s Scope) {
		if v, _ = strictestVerdict([]*Policy{p}, c); v.Action != allow {
			s = p.scope(c, v)
		}
		return v, s
	})
}

// questionsOf is questions, given each policy's verdict and why it asks.
func (g *Gate) questionsOf(judge func(*Policy) (Verdict, Scope)) []Question {
	anyone := Question{NoSelfApproval: slices.ContainsFunc(g.enforced, func(p *Policy) bool { return p.approvals.noSelfApproval })}
	for _, p := range g.enforced {
		// Any approval widens the sandbox of a policy that names nobody, so its number holds whichever policy asks.
		if p.approvals.approvers == nil {
			anyone.Required = max(anyone.Required, p.approvals.required)
		}
	}

	var named []Question
	for _, p := range g.enforced {
		switch v, scope := judge(p); {
		case v.Action == allow:
		case p.approvals.approvers == nil:
			anyone.Reason, anyone.Scope = cmp.Or(anyone.Reason, v.Explain()), anyone.Scope.with(scope)
		default:
			named = append(named, Question{
				Approvers: p.approvals.approvers, NoSelfApproval: anyone.NoSelfApproval, Reason: v.Explain(), Scope: scope, policy: p.Name,
				Required: max(anyone.Required, p.approvals.required),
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
