package dispatch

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

// The reasons for which a call's approvals stop counting.
const (
	toolChanged = "the policy has changed the tool"
	pathChanged = "the path leads to another file"
	fileChanged = "the file has changed"
)

// approvals are what people have approved of one call, and what they were shown. Checkpoints store them.
type approvals struct {
	Grants []grant `json:"grants,omitempty"`
	// Call is the identity of the call that was approved.
	Call string `json:"call,omitempty"`
	// Path and Fingerprint identify the file that people were shown, for a file tool.
	Path        string `json:"path,omitempty"`
	Fingerprint string `json:"fingerprint,omitempty"`
	// AskedAgain says why earlier approvals no longer count, if there were any.
	AskedAgain string `json:"askedAgain,omitempty"`
	// rehearsal is what people were shown of a process, if it was rehearsed.
	rehearsal *v1alpha1.Rehearsal
}

// grant is one person's approval of a question, or an approval for the whole run by all the people that it needs.
type grant struct {
	Question policy.Question `json:"question"`
	Approval string          `json:"approval"`
	// CoveredUnder is set if nobody saw this call, as an approval for the whole run covered it. It is the policy's digest then.
	CoveredUnder string `json:"standing,omitempty"`
	// Basis is set if only named rules asked. An approval for the whole run then holds while the gate gives the same basis.
	Basis string `json:"basis,omitempty"`
	// By is the person who approved. It is empty if CoveredUnder is set, and in the checkpoints of release 0.1.0.
	By string `json:"by,omitempty"`
	// ForRun says that the person chose the scope run. Policies is the policy's digest when they were asked.
	ForRun   bool   `json:"forRun,omitempty"`
	Policies string `json:"policies,omitempty"`
}

func (g grant) answers(q policy.Question, p Policy) bool {
	stillCovers := g.CoveredUnder == p.Digest && q.Scope.CoveredBy([]policy.Scope{g.Question.Scope})
	return q.AnsweredBy(g.Question) && (g.CoveredUnder == "" || stillCovers)
}

func grantNames(grants []grant) string {
	var names []string
	for _, g := range grants {
		names = append(names, g.Approval)
	}
	return strings.Join(slices.Compact(names), ",")
}

// identity names all that decides what a call runs: its arguments, and the program or server that the policy gives its tool.
func (c *call) identity(gate *policy.Gate) string {
	if c.publication != nil {
		return c.publicationIdentity()
	}
	t, exists := gate.Tool(c.Tool)
	if !exists {
		return ""
	}
	args, _ := c.Parse(t) // judge refuses arguments that do not parse.
	if t.Server != nil {
		return fmt.Sprintf("%s %q %s", tool.Digest(args), t.Remote, t.Server.Address())
	}
	return fmt.Sprintf("%s %q", tool.Digest(args), cmp.Or(t.Program, &tool.Program{}).Command)
}

// changeSinceApproval says how a call differs from the one that people approved, or returns "".
func (c *call) changeSinceApproval(gate *policy.Gate) string {
	switch {
	case c.approvals.Path != c.verdict.Path:
		return pathChanged
	case len(c.approvals.Grants) > 0 && c.approvals.Call != c.identity(gate):
		return toolChanged
	}
	return ""
}

func (c *call) addGrant(gate *policy.Gate, g grant) {
	c.approvals.Grants, c.approvals.Call = append(c.approvals.Grants, g), c.identity(gate)
}

// nextQuestion returns the first question of the call's verdict that too few people have approved.
func (c *call) nextQuestion(p Policy) (policy.Question, bool) {
	for _, q := range c.verdict.Questions {
		if !enough(c.grantsFor(q, p), q) {
			return q, true
		}
	}
	return policy.Question{}, false
}

// voidApprovals discards a call's approvals, as what people were shown no longer holds.
func (d *Dispatcher) voidApprovals(c *call, why string) error {
	voided := grantNames(c.approvals.Grants)
	c.approvals = approvals{Path: c.verdict.Path}
	if voided == "" {
		return nil
	}
	c.approvals.AskedAgain = why
	if err := d.config.Record(journal.Entry{Type: journal.Approval, Call: c.ID, Approval: voided, Phase: journal.Void, Reason: why}); err != nil {
		return err
	}
	return d.checkpoint(c)
}

// runGrants are the approvals that were given with the scope run.
type runGrants struct {
	// Policies is the digest under which the grants without a Basis were given. Under another, a rule's index may name another rule.
	Policies string  `json:"policies,omitempty"`
	Grants   []grant `json:"grants,omitempty"`
}

// add also drops the grants that the change of policy has made void.
func (r *runGrants) add(digest string, g grant) {
	r.Grants = slices.DeleteFunc(r.Grants, func(old grant) bool { return old.Basis == "" && r.Policies != digest })
	r.Policies, r.Grants = digest, append(r.Grants, g)
}

// holds reports whether a grant still means what its approver was shown.
func (r *runGrants) holds(g grant, p Policy) bool {
	if g.Basis != "" {
		return g.Basis == p.Gate.Basis(g.Question.Scope)
	}
	return r.Policies == p.Digest
}

// covering names the Approvals that together answer a question, or returns "".
func (r *runGrants) covering(q policy.Question, p Policy) string {
	var relevant []grant
	var scopes []policy.Scope
	for _, g := range r.Grants {
		if !r.holds(g, p) || !q.AnsweredBy(g.Question) || g.Question.People() < q.People() {
			continue
		}
		if q.Scope.CoveredBy([]policy.Scope{g.Question.Scope}) {
			return g.Approval
		}
		relevant, scopes = append(relevant, g), append(scopes, g.Question.Scope)
	}
	if q.Scope.CoveredBy(scopes) {
		return grantNames(relevant)
	}
	return ""
}
