package agent

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// consent is what people have approved of a call as it now stands. Checkpoints hold it, so its JSON
// may only be added to, and so may that of the types in it.
type consent struct {
	Grants []grant `json:"grants,omitempty"`
	// Call identifies the arguments and the program, which a change of policy can alter.
	Call string `json:"call,omitempty"`
	// Path and Fingerprint identify the file that they were shown, for a file tool.
	Path        string `json:"path,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// AskedAgain is why earlier approvals no longer count, if there were any.
	AskedAgain string `json:"askedAgain,omitempty"`
	// rehearsal is what they were shown of a process, if it was rehearsed.
	rehearsal *v1alpha1.Rehearsal
}

// grant is an approved question.
type grant struct {
	Question policy.Question `json:"question"`
	Approval string          `json:"approval"`
	// Standing is set if nobody saw this call, as an approval for the run covered it under these policies.
	Standing string `json:"standing,omitempty"`
	// Basis is set if only named rules asked. An approval for the run then holds while the gate gives the same.
	Basis string `json:"basis,omitempty"`
}

func (g grant) answers(q policy.Question, t terms) bool {
	return q.AnsweredBy(g.Question) && (g.Standing == "" || g.Standing == t.policies && q.Scope.CoveredBy([]policy.Scope{g.Question.Scope}))
}

// identity is all that decides what a call runs under a gate.
func (c *call) identity(gate *policy.Gate) string {
	t, exists := gate.Tool(c.Name)
	if !exists {
		return ""
	}
	args, _ := c.parse(t) // judging refuses what does not parse
	if t.Server != nil {
		return fmt.Sprintf("%s %q %s", tool.Digest(args), t.Remote, t.Server.Address())
	}
	return fmt.Sprintf("%s %q", tool.Digest(args), cmp.Or(t.Program, &tool.Program{}).Command)
}

const toolChanged = "the policy has changed the tool"

// outdated says what has changed of all that the call's consent rests on, or returns "".
func (c *call) outdated(gate *policy.Gate) string {
	switch {
	case c.consent.Path != c.verdict.Path:
		return "the path leads to another file"
	case len(c.consent.Grants) > 0 && c.consent.Call != c.identity(gate):
		return toolChanged
	}
	return ""
}

func (c consent) approvals() string { return approvalNames(c.Grants) }

func approvalNames(grants []grant) string {
	var names []string
	for _, g := range grants {
		names = append(names, g.Approval)
	}
	return strings.Join(slices.Compact(names), ",")
}

// grant notes an approval of the call as it now is.
func (c *call) grant(gate *policy.Gate, g grant) {
	c.consent.Grants, c.consent.Call = append(c.consent.Grants, g), c.identity(gate)
}

// openQuestion returns the first question of the call's verdict that nobody has approved.
func (c *call) openQuestion(t terms) (policy.Question, bool) {
	for _, q := range c.verdict.Questions {
		if !slices.ContainsFunc(c.consent.Grants, func(g grant) bool { return g.answers(q, t) }) {
			return q, true
		}
	}
	return policy.Question{}, false
}

// void discards a call's approvals, as what people were shown no longer holds.
func (a *agent) void(c *call, why string) error {
	voided := c.consent.approvals()
	if c.consent = (consent{Path: c.verdict.Path}); voided == "" {
		return nil
	}
	c.consent.AskedAgain = why
	if err := a.record(journal.Entry{Type: journal.Approval, Call: c.ID, Approval: voided, Phase: journal.Void, Reason: why}); err != nil {
		return err
	}
	return a.checkpoint(c)
}

// standingApprovals are the approvals that were given for the whole run.
type standingApprovals struct {
	// Policies are those under which the grants without a basis were given. Under others, a rule's index may mean something else.
	Policies string  `json:"policies,omitempty"`
	Grants   []grant `json:"grants,omitempty"`
}

// with leaves s as it is, as other calls may be reading it.
func (s *standingApprovals) with(policies string, g grant) *standingApprovals {
	kept := slices.DeleteFunc(slices.Clone(s.Grants), func(old grant) bool { return old.Basis == "" && s.Policies != policies })
	return &standingApprovals{Policies: policies, Grants: append(kept, g)}
}

// holds reports whether one of the grants still means what its approver was shown.
func (s *standingApprovals) holds(g grant, t terms) bool {
	if g.Basis != "" {
		return g.Basis == t.gate.Basis(g.Question.Scope)
	}
	return s.Policies == t.policies
}

// covering names the approvals that between them answer a question, or returns "".
func (s *standingApprovals) covering(t terms, q policy.Question) string {
	var relevant []grant
	var scopes []policy.Scope
	for _, g := range s.Grants {
		if !s.holds(g, t) || !q.AnsweredBy(g.Question) {
			continue
		}
		if q.Scope.CoveredBy([]policy.Scope{g.Question.Scope}) {
			return g.Approval
		}
		relevant, scopes = append(relevant, g), append(scopes, g.Question.Scope)
	}
	if q.Scope.CoveredBy(scopes) {
		return approvalNames(relevant)
	}
	return ""
}
