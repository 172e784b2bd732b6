package dispatch

import (
	"fmt"
	"slices"

	"gatehouse.dev/gatehouse/internal/policy"
)

// grantsFor returns the call's grants that count for a question.
func (c *call) grantsFor(q policy.Question, p Policy) []grant {
	return slices.DeleteFunc(slices.Clone(c.approvals.Grants), func(g grant) bool { return !g.answers(q, p) })
}

// people returns the different people who gave the grants, in order.
func people(grants []grant) (names []string) {
	for _, g := range grants {
		if g.By != "" && !slices.Contains(names, g.By) {
			names = append(names, g.By)
		}
	}
	return names
}

// enough reports whether grants that count for a question stand for as many people as it needs.
func enough(grants []grant, q policy.Question) bool {
	if q.People() == 1 {
		return len(grants) > 0
	}
	coveredForRun := func(g grant) bool { return g.CoveredUnder != "" && g.Question.People() >= q.People() }
	return len(people(grants)) >= q.People() || slices.ContainsFunc(grants, coveredForRun)
}

// continueFrom notes what the people before this one have approved.
func (a *pendingApproval) continueFrom(earlier []grant) {
	a.ApprovedBy = people(earlier)
	asked := grant{Question: a.Question, Basis: a.Basis, Policies: a.Policies}
	a.OnceOnly = slices.ContainsFunc(earlier, func(g grant) bool { return !g.grantsRunLike(asked) })
}

// counts reports whether a person's approval adds to the count. Admission refuses a second one too.
func (a *pendingApproval) counts(person string) bool {
	return a.Question.People() == 1 || person != "" && !slices.Contains(a.ApprovedBy, person)
}

// runScope describes what the person can approve for the whole run, or returns "" for nothing.
func (a *pendingApproval) runScope() string {
	scope := a.Question.Scope.Describe()
	switch {
	case scope == "" || a.OnceOnly:
		return ""
	case a.Question.People() > 1:
		return fmt.Sprintf("%s (only if all %d approvers choose this scope)", scope, a.Question.People())
	}
	return scope
}

// grantsRunLike reports whether a person approved for the run all that another is asked about, under the same rules.
func (g grant) grantsRunLike(other grant) bool {
	sameRules := g.Policies == other.Policies || g.Basis != "" && g.Basis == other.Basis
	return g.ForRun && sameRules && other.Question.Scope.CoveredBy([]policy.Scope{g.Question.Scope})
}

// grantForRun keeps a call's latest grant for the whole run, once as many people as it needs have chosen that scope.
func (d *Dispatcher) grantForRun(c *call, latest grant) {
	if q := latest.Question; q.People() > 1 {
		agreeing := slices.DeleteFunc(slices.Clone(c.approvals.Grants), func(g grant) bool { return !q.AnsweredBy(g.Question) || !g.grantsRunLike(latest) })
		if len(people(agreeing)) < q.People() {
			return
		}
		latest.Approval = grantNames(agreeing)
	}
	d.runGrants.add(latest.Policies, grant{Question: latest.Question, Approval: latest.Approval, Basis: latest.Basis})
}
