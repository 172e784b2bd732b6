package dispatch

import (
	"encoding/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

// edit replaces a call's arguments with a person's. Earlier approvals do not cover the new call, and it is judged again.
func (c *call) edit(arguments json.RawMessage) {
	args, _ := tool.ParseArgs(arguments) // judge refuses arguments that do not parse.
	if tool.Digest(args) == tool.Digest(c.args) {
		return
	}
	edited := approvals{Path: c.approvals.Path, Fingerprint: c.approvals.Fingerprint, AskedAgain: "the arguments were edited"}
	if path, given := args[tool.PathArg].(string); given && edited.Path != "" && path != c.args[tool.PathArg] {
		// The person has seen no link on the new path. If there is one, they are asked again.
		if edited.Path, _ = workspace.Locate(path); edited.Path != c.approvals.Path {
			edited.Fingerprint = ""
		}
	}
	c.Arguments, c.edited, c.Defect, c.approvals = string(arguments), true, "", edited
	c.notes += "\nA person edited this call. Its arguments were replaced by: " + text.Cut(string(arguments), toolboxrpc.MaxResult)
}

func (d *Dispatcher) recordAnswer(c *call, answer gatewayrpc.Answer) error {
	c.lastPhase, c.lastComment = answer.Phase, answer.Comment
	scope, why := grantedScope(c.pending, answer)
	return d.config.Record(journal.Entry{
		Type: journal.Approval, Call: c.ID, Tool: c.pending.journalledTool(), Approval: answer.Name, Phase: string(answer.Phase),
		DecidedBy: answer.DecidedBy, Text: answer.Comment, Scope: string(scope), Reason: why, Arguments: answer.EditedArguments,
	})
}

// grantedScope returns the scope that an answer has, and the reason if that is less than the person asked for.
func grantedScope(asked *pendingApproval, answer gatewayrpc.Answer) (scope v1alpha1.Scope, why string) {
	switch {
	case answer.Scope != v1alpha1.ScopeRun:
		return answer.Scope, ""
	case answer.EditedArguments != nil:
		return v1alpha1.ScopeOnce, "counts once, as scope run never covers an edited call"
	case asked.runScope() == "":
		return v1alpha1.ScopeOnce, "counts once, as the request has no runScope"
	default:
		return v1alpha1.ScopeRun, ""
	}
}

// whyNotApproved tells the model why its call did not run.
func whyNotApproved(answer gatewayrpc.Answer) string {
	switch answer.Phase {
	case v1alpha1.ApprovalRejected:
		return "A person rejected this call, so it did not run."
	case v1alpha1.ApprovalExpired:
		return "Nobody approved this call before the request expired, so it did not run."
	case gatewayrpc.ApprovalDeleted:
		return "The request to approve this call was deleted, which rejects it, so it did not run."
	default:
		return "The request to approve this call was cancelled, so it did not run."
	}
}

func quoteComment(comment string) string {
	if comment == "" {
		return ""
	}
	return "\nThe person's comment: " + comment
}
