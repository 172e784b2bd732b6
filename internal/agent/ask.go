package agent

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/journal"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/protocol"
	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/tool"
	"gatehouse.dev/gatehouse/internal/toolbox"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// settle gets one question about a call approved, by an approval for the whole run or by a person. If
// it returns nil, the call's consent has a new grant, which is this process's to use, once.
func (a *agent) settle(ctx context.Context, t terms, c *call, q policy.Question) error {
	a.asking.Lock()
	defer a.asking.Unlock()
	if names := a.standing.covering(t, q); names != "" && c.consent.askedAgain == "" {
		c.grant(t.gate, grant{Question: q, approval: names, standing: &t.policies})
		return a.record(journal.Entry{
			Type: journal.Approval, Call: c.ID, Approval: names, Phase: string(v1alpha1.ApprovalApproved),
			Scope: string(v1alpha1.ScopeRun), Reason: "covered by an earlier approval for the run",
		})
	}

	answer, err := a.ask(ctx, t.gate, c, q)
	if protocol.HasStatus(err, protocol.StatusRefused) {
		return refusal(fmt.Sprintf("This call needs approval, which could not be obtained, so it did not run: %v", err))
	}
	if err != nil {
		return err
	}
	if err := a.recordAnswer(c, answer); err != nil {
		return err
	}
	c.notes += quoteComment(answer.Comment)
	if answer.Phase != v1alpha1.ApprovalApproved {
		return refusal(notApproved(c, answer))
	}
	granted := grant{Question: q, approval: answer.Name}
	if answer.EditedArguments != nil {
		c.edit(answer.EditedArguments) // the scope was that of the call which the person did not want
	} else if answer.Scope == v1alpha1.ScopeRun {
		a.standing.add(t, granted)
	}
	c.grant(t.gate, granted)
	return nil
}

// ask puts a question before a person, and claims the approval if there is one.
func (a *agent) ask(ctx context.Context, gate *policy.Gate, c *call, q policy.Question) (answer protocol.Answer, err error) {
	if encoded, _ := json.Marshal(c.args); len(encoded) > protocol.MaxArguments {
		return answer, refusal(fmt.Sprintf(
			"This call needs approval, but its arguments are too large to show to a person (%d bytes, at most %d). It did not run. Do the work in smaller calls.",
			len(encoded), protocol.MaxArguments))
	}
	preview, err := a.preview(ctx, gate, c, q)
	if err != nil {
		return answer, err
	}
	if c.consent.askedAgain != "" {
		q.Reason += " (asked again, as " + c.consent.askedAgain + ")"
	}
	defer a.clock.pause()()

	a.asked++
	answer, err = a.Gateway.Ask(ctx, protocol.Ask{
		Number: a.asked, Nonce: rand.Text(), CallID: c.ID, Tool: c.Name, Args: c.args, ResolvedPath: c.verdict.Path,
		Reason: q.Reason, Timeout: gate.ApprovalTimeout(), Preview: preview, Rehearsal: c.consent.rehearsal,
		RunScope: q.Scope.Describe(), Approvers: q.Approvers, NoSelfApproval: q.NoSelfApproval,
	})
	ref := protocol.ApprovalRef{Number: a.asked, UID: answer.UID, Digest: tool.Digest(c.args)}
	if err == nil && answer.Phase == v1alpha1.ApprovalPending {
		err = a.recordAnswer(c, answer)
	}
	for err == nil && answer.Phase == v1alpha1.ApprovalPending {
		answer, err = a.Gateway.Await(ctx, ref)
	}
	if err == nil && answer.Phase == v1alpha1.ApprovalApproved {
		answer, err = a.Gateway.Claim(ctx, ref)
	}
	return answer, err
}

// edit makes it another call, which nobody else has approved. It is judged anew, like any call.
func (c *call) edit(arguments json.RawMessage) {
	args, _ := tool.ParseArgs(arguments) // judging refuses what does not parse
	if tool.Digest(args) == tool.Digest(c.args) {
		return
	}
	edited := consent{path: c.consent.path, fingerprint: c.consent.fingerprint, askedAgain: "the arguments were edited"}
	if path, given := args[tool.PathArg].(string); given && edited.path != "" && path != c.args[tool.PathArg] {
		// The person has seen no link on the new path. If there is one, they are asked again.
		if edited.path, _ = workspace.Locate(path); edited.path != c.consent.path {
			edited.fingerprint = ""
		}
	}
	c.Arguments, c.cutOff, c.consent = string(arguments), false, edited
	c.notes += "\nA person edited this call. Its arguments were replaced by: " + text.Cut(string(arguments), toolbox.MaxResult)
}

func (a *agent) recordAnswer(c *call, answer protocol.Answer) error {
	return a.record(journal.Entry{
		Type: journal.Approval, Call: c.ID, Approval: answer.Name, Phase: string(answer.Phase),
		DecidedBy: answer.DecidedBy, Text: answer.Comment, Scope: string(answer.Scope), Arguments: answer.EditedArguments,
	})
}

// notApproved tells the model why its call did not run.
func notApproved(c *call, answer protocol.Answer) string {
	var why string
	switch answer.Phase {
	case v1alpha1.ApprovalRejected:
		why = "A person rejected this call, so it did not run."
	case v1alpha1.ApprovalExpired:
		why = "Nobody approved this call before the request expired, so it did not run."
	case protocol.ApprovalDeleted:
		why = "The request to approve this call was deleted, which rejects it, so it did not run."
	default:
		why = "The request to approve this call was cancelled, so it did not run."
	}
	if c.verdict.Message != "" {
		why += " " + c.verdict.Message
	}
	return why
}

func quoteComment(comment string) string {
	if comment == "" {
		return ""
	}
	return "\nThe person's comment: " + comment
}
