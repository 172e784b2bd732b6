package agent

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/failpoint"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// inquiry is a question that has been put before a person, and whose answer has not been taken in.
type inquiry struct {
	Ref      gatewayrpc.ApprovalRef `json:"ref"`
	Question policy.Question        `json:"question"`
	// Policies and Call identify those that were asked under and about.
	Policies string `json:"policies"`
	Call     string `json:"call"`
	// Basis is that of the question's scope when it was asked.
	Basis string `json:"basis,omitempty"`
	// Message is the policy's, for a call that is not approved.
	Message string `json:"message,omitempty"`
}

// settle gets one question about a call approved, by an approval for the whole run or by a person. If
// it returns nil, the call's consent has changed, and the call must be judged again.
func (a *agent) settle(ctx context.Context, t terms, c *call, q policy.Question) error {
	a.asking.Lock()
	defer a.asking.Unlock()
	if names := a.standing.Load().covering(t, q); names != "" && c.consent.AskedAgain == "" {
		c.grant(t.gate, grant{Question: q, Approval: names, Standing: t.policies})
		return a.record(journal.Entry{
			Type: journal.Approval, Call: c.ID, Approval: names, Phase: string(v1alpha1.ApprovalApproved),
			Scope: string(v1alpha1.ScopeRun), Reason: "covered by an earlier approval for the run",
		})
	}
	answer, err := a.ask(ctx, t, c, q)
	if err != nil {
		return unobtainable(err)
	}
	return a.conclude(ctx, t.gate, c, answer)
}

// unobtainable turns the gateway's refusal into the call's.
func unobtainable(err error) error {
	if gatewayrpc.HasStatus(err, gatewayrpc.StatusRefused) {
		return refusal(fmt.Sprintf("This call needs approval, which could not be obtained, so it did not run: %v", err))
	}
	return err
}

// ask opens an inquiry.
func (a *agent) ask(ctx context.Context, t terms, c *call, q policy.Question) (answer gatewayrpc.Answer, err error) {
	if encoded, _ := json.Marshal(c.args); len(encoded) > gatewayrpc.MaxArguments {
		return answer, refusal(fmt.Sprintf(
			"This call needs approval, but its arguments are too large to show to a person (%d bytes, at most %d). It did not run. Do the work in smaller calls.",
			len(encoded), gatewayrpc.MaxArguments))
	}
	preview, err := a.preview(ctx, t.gate, c, q)
	if err != nil {
		return answer, err
	}
	if c.consent.AskedAgain != "" {
		q.Reason += " (asked again, as " + c.consent.AskedAgain + ")"
	}
	defer a.clock.pause()()

	ref := gatewayrpc.ApprovalRef{Number: int(a.asked.Add(1)), Nonce: rand.Text(), Digest: tool.Digest(c.args)}
	c.inquiry = &inquiry{Ref: ref, Question: q, Policies: t.policies, Basis: t.gate.Basis(q.Scope), Call: c.identity(t.gate), Message: c.verdict.Message}
	if err := a.checkpoint(c); err != nil {
		return answer, err
	}
	return a.Gateway.Ask(ctx, gatewayrpc.Ask{
		Number: ref.Number, Nonce: ref.Nonce, CallID: c.ID, Tool: c.Name, Args: c.args, ResolvedPath: c.verdict.Path,
		Reason: q.Reason, Timeout: t.gate.ApprovalTimeout(), Preview: preview, Rehearsal: c.consent.rehearsal,
		RunScope: q.Scope.Describe(), Approvers: q.Approvers, NoSelfApproval: q.NoSelfApproval,
	})
}

// takeUp goes on with the inquiry that an earlier pod left open. Its answer stands whatever the policy says by now.
func (a *agent) takeUp(ctx context.Context, gate *policy.Gate, c *call) error {
	a.asking.Lock()
	defer a.asking.Unlock()
	if t, exists := gate.Tool(c.Name); exists {
		c.args, _ = c.parse(t) // judging refuses what does not parse
	}
	// The pod has most likely been made for a decision, and must not be parked before it has heard that.
	resume := a.clock.pause()
	answer, err := a.Gateway.Await(ctx, c.inquiry.Ref)
	resume()
	switch {
	case err != nil:
		return unobtainable(err)
	case answer.Phase == gatewayrpc.ApprovalDeleted && c.inquiry.Ref.UID == "":
		c.inquiry = nil // the question never arrived
		return nil
	}
	return a.conclude(ctx, gate, c, answer)
}

// conclude closes the call's inquiry, of which answer is the latest news.
func (a *agent) conclude(ctx context.Context, gate *policy.Gate, c *call, answer gatewayrpc.Answer) error {
	asked := c.inquiry
	answer, err := a.obtain(ctx, c, answer)
	if err != nil {
		return unobtainable(err)
	}
	if err := a.recordAnswer(c, answer); err != nil {
		return err
	}
	c.inquiry, c.notes = nil, c.notes+quoteComment(answer.Comment)
	if answer.Phase != v1alpha1.ApprovalApproved {
		return refusal(strings.TrimSpace(notApproved(answer) + " " + asked.Message))
	}

	granted, sameTool := grant{Question: asked.Question, Approval: answer.Name, Basis: asked.Basis}, c.identity(gate) == asked.Call
	if answer.EditedArguments != nil {
		c.edit(answer.EditedArguments) // the scope was that of the call which the person did not want
	} else if answer.Scope == v1alpha1.ScopeRun {
		a.standing.Store(a.standing.Load().with(asked.Policies, granted))
	}
	if c.grant(gate, granted); !sameTool {
		return a.void(c, toolChanged)
	}
	return a.checkpoint(c)
}

// obtain waits for the decision on the call's inquiry, and claims an approval.
func (a *agent) obtain(ctx context.Context, c *call, answer gatewayrpc.Answer) (_ gatewayrpc.Answer, err error) {
	ref := &c.inquiry.Ref
	ref.UID = cmp.Or(ref.UID, answer.UID)
	if answer.Phase == v1alpha1.ApprovalPending {
		if err = errors.Join(a.recordAnswer(c, answer), a.checkpoint(c)); err == nil {
			answer, err = a.awaitDecision(ctx, *ref)
		}
	}
	if err != nil || answer.Phase != v1alpha1.ApprovalApproved {
		return answer, err
	}
	// The claimant is made only now, so that a copy of the volume from before the decision cannot claim again.
	if a.persistent() && ref.Claimant == "" {
		ref.Claimant = rand.Text()
		if err := a.checkpoint(c); err != nil {
			return answer, err
		}
	}
	defer a.clock.pause()()
	answer, err = a.Gateway.Claim(ctx, *ref)
	failpoint.Reach(failpoint.Claimed, a.self.Name, c.ID)
	return answer, err
}

// awaitDecision returns once an Approval is no longer pending. If that takes long, the work so far is stored,
// and a run with persistence is parked.
func (a *agent) awaitDecision(ctx context.Context, ref gatewayrpc.ApprovalRef) (answer gatewayrpc.Answer, err error) {
	defer a.clock.pause()()
	waiting, decided := context.WithCancel(ctx)
	defer decided()
	go a.snapshotAfterWait(waiting)
	if a.persistent() {
		defer time.AfterFunc(a.spec.Persistence.WithDefaults().ParkAfter.Duration, func() { a.departure.request(errParked) }).Stop()
	}
	for answer.Phase = v1alpha1.ApprovalPending; err == nil && answer.Phase == v1alpha1.ApprovalPending; {
		answer, err = a.Gateway.Await(ctx, ref)
	}
	return answer, err
}
