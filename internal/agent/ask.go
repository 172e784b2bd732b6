package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/journal"
	"gatehouse.dev/gatehouse/internal/protocol"
	"gatehouse.dev/gatehouse/internal/tool"
)

// ask puts a call before a person. If it returns nil, the approval is this process's to use, once.
func (a *agent) ask(ctx context.Context, c *call, timeout time.Duration) error {
	if encoded, _ := json.Marshal(c.args); len(encoded) > protocol.MaxArguments {
		return refusal(fmt.Sprintf(
			"This call needs approval, but its arguments are too large to show to a person (%d bytes, at most %d). It did not run. Do the work in smaller calls.",
			len(encoded), protocol.MaxArguments))
	}
	a.asking.Lock()
	defer a.asking.Unlock()
	defer a.clock.pause()()

	answer, err := a.obtainAnswer(ctx, c, timeout)
	if protocol.HasStatus(err, protocol.StatusRefused) {
		return refusal(fmt.Sprintf("This call needs approval, which could not be obtained, so it did not run: %v", err))
	}
	if err != nil {
		return err
	}
	if err := a.recordAnswer(c, answer); err != nil {
		return err
	}
	if answer.Phase != v1alpha1.ApprovalApproved {
		return refusal(notApproved(c, answer))
	}
	c.approval, c.approved, c.comment = answer.Name, c.verdict, answer.Comment
	return nil
}

func (a *agent) obtainAnswer(ctx context.Context, c *call, timeout time.Duration) (protocol.Answer, error) {
	a.asked++
	ref := protocol.ApprovalRef{Number: a.asked, Digest: tool.Digest(c.args)}
	answer, err := a.Gateway.Ask(ctx, protocol.Ask{
		Number: ref.Number, CallID: c.ID, Tool: c.Name, Args: c.args,
		ResolvedPath: c.verdict.Path, Reason: c.verdict.Explain(), Timeout: timeout,
	})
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

func (a *agent) recordAnswer(c *call, answer protocol.Answer) error {
	return a.record(journal.Entry{
		Type: journal.Approval, Call: c.ID,
		Approval: answer.Name, Phase: string(answer.Phase), DecidedBy: answer.DecidedBy, Text: answer.Comment,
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
	return why + quoteComment(answer.Comment)
}

func quoteComment(comment string) string {
	if comment == "" {
		return ""
	}
	return "\nThe person's comment: " + comment
}
