package dispatch

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// userQuestion returns what a call of the built-in ask_user asks, or nil for any other call.
func (c *call) userQuestion() *v1alpha1.Question {
	if !c.verdict.AsksUser() {
		return nil
	}
	return tool.QuestionIn(c.args)
}

// takeUserAnswer acts on the decision about a call of ask_user. The Approval's comment is the answer.
func (c *call) takeUserAnswer(answer gatewayrpc.Answer) error {
	const goOn = " Do not ask it again. Go on if a safe choice exists, and say in your answer what you assumed."
	c.pending = nil
	switch answer.Phase {
	case v1alpha1.ApprovalApproved:
		if c.userAnswer = tool.QuestionIn(c.args).Resolve(answer.Comment); c.userAnswer != "" {
			return nil
		}
		return refusal("The person gave an empty answer to this question." + goOn)
	case v1alpha1.ApprovalRejected, gatewayrpc.ApprovalDeleted:
		c.notes += quoteComment(answer.Comment)
		return refusal("The person declined to answer this question." + goOn)
	default:
		return refusal("Nobody answered this question in time." + goOn)
	}
}

// recordUserAnswer makes a person's answer the call's result. The call has no effect, so it needs no intent: a pod that
// finds no result reads the answer from the Approval again.
func (d *Dispatcher) recordUserAnswer(c *call) error {
	c.result.Ran, c.result.Output = true, toolboxrpc.Result{Text: "The person's answer: " + c.userAnswer}
	return d.recordResult(c, journal.Entry{Type: journal.Result, Call: c.ID, Text: c.result.Output.Text})
}

// journalledTool marks the journal's approval entries that are about a model's question.
func (a *pendingApproval) journalledTool() string {
	if a.AsksUser {
		return tool.AskUser
	}
	return ""
}
