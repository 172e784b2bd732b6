package dispatch

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// maxExplanation is how many bytes of a model's words an approver is shown.
const maxExplanation = 500

// Approver puts questions to people. In a run, it is the gateway.
type Approver interface {
	// Ask creates an Approval.
	Ask(context.Context, gatewayrpc.Ask) (gatewayrpc.Answer, error)
	// Poll returns the state of an Approval, which may still be pending.
	Poll(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error)
	// Wait returns once an Approval is no longer pending.
	Wait(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error)
	// Claim uses up an approved Approval. Only one claimant is told that it is approved.
	Claim(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error)
}

// pendingApproval is a question that has been asked, and whose answer has not been applied. Checkpoints store it.
type pendingApproval struct {
	Ref      gatewayrpc.ApprovalRef `json:"ref"`
	Question policy.Question        `json:"question"`
	// These are Policy.Digest, call.identity and Gate.Basis when the question was asked. They show later what has changed.
	Policies string `json:"policies"`
	Call     string `json:"call"`
	Basis    string `json:"basis,omitempty"`
	// Message is what the policy tells the model if the call is not approved.
	Message string `json:"message,omitempty"`
	// ApprovedBy are the people who have already approved, if the question needs several.
	ApprovedBy []string `json:"approvedBy,omitempty"`
	// OnceOnly says that one of them did not approve for the run, so this person cannot either.
	OnceOnly bool `json:"onceOnly,omitempty"`
	// AsksUser says that the call is the built-in ask_user.
	AsksUser bool `json:"asksUser,omitempty"`
}

// getApproval gets one question about a call approved, by an approval for the whole run or by a person.
func (d *Dispatcher) getApproval(ctx context.Context, p Policy, c *call, q policy.Question) error {
	if names := d.runGrants.covering(q, p); names != "" && c.approvals.AskedAgain == "" {
		c.addGrant(p.Gate, grant{Question: q, Approval: names, CoveredUnder: p.Digest})
		return d.config.Record(journal.Entry{
			Type: journal.Approval, Call: c.ID, Approval: names, Phase: string(v1alpha1.ApprovalApproved),
			Scope: string(v1alpha1.ScopeRun), Reason: "covered by an earlier approval for the run",
		})
	}
	answer, err := d.ask(ctx, p, c, q)
	if err != nil {
		return refusalIfUnobtainable(err)
	}
	return d.applyDecision(ctx, p.Gate, c, answer)
}

// refusalIfUnobtainable turns the gateway's refusal of a request into a refusal of the call.
func refusalIfUnobtainable(err error) error {
	if gatewayrpc.HasStatus(err, gatewayrpc.StatusRefused) {
		return refusal(fmt.Sprintf("This call needs approval, which could not be obtained, so it did not run: %v", err))
	}
	return err
}

// ask creates the Approval for a question.
func (d *Dispatcher) ask(ctx context.Context, p Policy, c *call, q policy.Question) (gatewayrpc.Answer, error) {
	preview, err := d.preview(ctx, p.Gate, c, q)
	if err != nil {
		return gatewayrpc.Answer{}, err
	}
	if c.approvals.AskedAgain != "" {
		q.Reason += " (asked again, as " + c.approvals.AskedAgain + ")"
	}
	d.asked++
	ref := gatewayrpc.ApprovalRef{Number: int(d.asked), Nonce: rand.Text(), Digest: tool.Digest(c.args)}
	c.pending = &pendingApproval{Ref: ref, Question: q, Policies: p.Digest, Basis: p.Gate.Basis(q.Scope), Call: c.identity(p.Gate), Message: c.verdict.Message}
	c.pending.AsksUser = c.verdict.AsksUser()
	c.pending.continueFrom(c.grantsFor(q, p))
	if err := d.checkpoint(c); err != nil {
		return gatewayrpc.Answer{}, err
	}
	return d.config.Approver.Ask(ctx, gatewayrpc.Ask{
		Number: ref.Number, Nonce: ref.Nonce, CallID: c.ID, Tool: c.Tool, Args: c.args, ResolvedPath: c.verdict.Path, Question: c.userQuestion(),
		Reason: q.Reason, Timeout: p.Gate.ApprovalTimeout(), Preview: preview, Rehearsal: c.approvals.rehearsal,
		RunScope: c.pending.runScope(), Approvers: q.Approvers, NoSelfApproval: q.NoSelfApproval,
		Rules: q.Scope.Rules(), ModelSaid: lastWords(c.Explanation), Required: q.Required, ApprovedBy: c.pending.ApprovedBy,
	})
}

// lastWords returns the end of a long explanation, as that part leads up to the call.
func lastWords(explanation string) string {
	explanation = strings.TrimSpace(explanation)
	if len(explanation) <= maxExplanation {
		return explanation
	}
	return "..." + strings.ToValidUTF8(explanation[len(explanation)-maxExplanation:], "")
}

// resumeApproval goes on with the Approval that an earlier pod left pending. Its answer counts even if the policy has changed.
func (d *Dispatcher) resumeApproval(ctx context.Context, gate *policy.Gate, c *call) error {
	if t, exists := gate.Tool(c.Tool); exists {
		c.args, _ = c.Parse(t) // judge refuses arguments that do not parse.
	}
	// This pod was most likely made because of a decision. Wait could park the run again before it has heard that.
	answer, err := d.config.Approver.Poll(ctx, c.pending.Ref)
	if err != nil {
		return refusalIfUnobtainable(err)
	}
	if answer.Phase == gatewayrpc.ApprovalDeleted && c.pending.Ref.UID == "" {
		c.pending = nil // The Approval was never created.
		return nil
	}
	return d.applyDecision(ctx, gate, c, answer)
}

// applyDecision waits for the decision on a call's pending Approval, whose last known state is given, and acts on it.
func (d *Dispatcher) applyDecision(ctx context.Context, gate *policy.Gate, c *call, known gatewayrpc.Answer) error {
	asked := c.pending
	answer, err := d.waitAndClaim(ctx, c, known)
	if err != nil {
		return refusalIfUnobtainable(err)
	}
	if err := d.recordAnswer(c, answer); err != nil {
		return err
	}
	if asked.AsksUser {
		return c.takeUserAnswer(answer)
	}
	c.pending, c.notes = nil, c.notes+quoteComment(answer.Comment)
	if answer.Phase != v1alpha1.ApprovalApproved {
		return refusal(strings.TrimSpace(whyNotApproved(answer) + " " + asked.Message))
	}
	if !asked.counts(answer.DecidedBy) {
		return refusal("This call needs the approval of different people, and the last approval was not another person's, so it did not run.")
	}

	scope, _ := grantedScope(asked, answer)
	granted := grant{
		Question: asked.Question, Approval: answer.Name, Basis: asked.Basis,
		By: answer.DecidedBy, ForRun: scope == v1alpha1.ScopeRun, Policies: asked.Policies,
	}
	sameTool := c.identity(gate) == asked.Call
	if answer.EditedArguments != nil {
		c.edit(answer.EditedArguments) // Any scope is ignored, as it describes the call that the person replaced.
	}
	c.addGrant(gate, granted)
	if granted.ForRun {
		d.grantForRun(c, granted)
	}
	if !sameTool {
		return d.voidApprovals(c, toolChanged)
	}
	return d.checkpoint(c)
}

// waitAndClaim returns the decision on a call's pending Approval. It claims an Approval that is approved.
func (d *Dispatcher) waitAndClaim(ctx context.Context, c *call, answer gatewayrpc.Answer) (_ gatewayrpc.Answer, err error) {
	ref := &c.pending.Ref
	ref.UID = cmp.Or(ref.UID, answer.UID)
	if answer.Phase == v1alpha1.ApprovalPending {
		if err := errors.Join(d.recordAnswer(c, answer), d.checkpoint(c)); err != nil {
			return answer, err
		}
		if answer, err = d.config.Approver.Wait(ctx, *ref); err != nil {
			return answer, err
		}
	}
	if answer.Phase != v1alpha1.ApprovalApproved {
		return answer, nil
	}
	// The claimant is chosen only now, so that a copy of the volume from before the decision cannot claim again.
	if d.config.Checkpoints && ref.Claimant == "" {
		ref.Claimant = rand.Text()
		if err := d.checkpoint(c); err != nil {
			return answer, err
		}
	}
	answer, err = d.config.Approver.Claim(ctx, *ref)
	failpoint.Reach(failpoint.Claimed, d.config.RunName, c.ID)
	return answer, err
}
