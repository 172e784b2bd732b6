package agent

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	notDoneBriefing = "An answer reports success. If refusals or anything else keep you from doing the task, do what you can, " +
		"and then call " + tool.ReportNotDone + " instead of answering."
	notDoneAdvice = "\nIf the task cannot be done without this call, do the rest, and then call " + tool.ReportNotDone + " instead of answering."

	// maxWhyNotDone bounds the model's words in the run's message. Its output has the rest.
	maxWhyNotDone = 600
)

// offersNotDone reports whether the model is given report_not_done. A run with no tools may have a model
// that takes none, and a custom tool keeps its name.
func offersNotDone(gate *policy.Gate) bool {
	_, taken := gate.Tool(tool.ReportNotDone)
	return len(gate.Tools()) > 0 && !taken
}

// offeredTools returns the tools that the model is shown.
func offeredTools(gate *policy.Gate) []tool.Tool {
	if !offersNotDone(gate) {
		return gate.Tools()
	}
	return append(slices.Clip(gate.Tools()), tool.NotDone())
}

// runOrReport runs the open calls. Those of report_not_done wait for the next step, until no other is left.
func (a *agent) runOrReport(ctx context.Context, gate *policy.Gate, s conversation.State) error {
	others := slices.DeleteFunc(slices.Clone(s.Open), func(c journal.Call) bool { return c.Name == tool.ReportNotDone && offersNotDone(gate) })
	if len(others) > 0 {
		return a.runCalls(ctx, others, s.CutCall)
	}
	c := &call{Call: s.Open[0], cutOff: s.Open[0].ID == s.CutCall}
	args, err := c.parse(tool.NotDone())
	if err != nil {
		return a.recordRefusal(c, err)
	}
	why, _ := args[tool.ReasonArg].(string)
	return a.record(journal.Entry{Type: journal.Result, Call: c.ID, Reason: journal.NotDone, Text: cmp.Or(strings.TrimSpace(why), "No reason was given.")})
}

func notDone(why string) *ending {
	return failure(v1alpha1.ReasonNotDone, "The model reports that the task is not done: %s", text.Line(why, maxWhyNotDone))
}

// refusedResult is the result of a call that did not run. If a policy or a person stood in the way,
// rather than a fault in the call, the model is told how to end the run.
func (a *agent) refusedResult(c *call, why refusal) journal.Entry {
	result := journal.Entry{Type: journal.Result, Call: c.ID, Text: errorPrefix + string(why) + c.notes, IsError: true}
	// An inquiry is still open if the gateway refused it, and has no UID if its Approval was never created.
	unanswered := c.verdict.NeedsPerson() || c.answer == v1alpha1.ApprovalExpired || c.inquiry != nil && c.inquiry.Ref.UID == ""
	if unanswered {
		result.Reason = journal.Unanswered
	}
	denied := c.verdict.Action == v1alpha1.ActionBlock || c.inquiry != nil || c.answer != "" && c.answer != v1alpha1.ApprovalApproved
	if gate := a.lease.terms().gate; (unanswered || denied) && c.judgedBy == nil && gate != nil && offersNotDone(gate) {
		result.Text += notDoneAdvice
	}
	return result
}

// weighUnanswered returns how a run ends, given the calls that nobody answered. A model may answer as if
// all were well, so a run that had such calls succeeds only if its files show that it did the work.
func (a *agent) weighUnanswered(end *ending, left outputs) *ending {
	count := a.conversation.Usage().Unanswered
	if end.phase != v1alpha1.RunSucceeded || count == 0 {
		return end
	}
	calls := fmt.Sprintf("%d calls", count)
	if count == 1 {
		calls = "1 call"
	}
	undone := a.describeUndone(left)
	if undone == "" {
		return newEnding(end.phase, end.Reason, fmt.Sprintf("%s %s did not run, as nobody answered.", end.Message, calls))
	}
	remedy := "decide its Approvals in time, or raise the policy's approvals.timeout"
	if a.spec.IsUnattended() {
		remedy = "set unattended: false so that a person is asked"
	}
	return failure(v1alpha1.ReasonUnanswered, "The model gave an answer, but the run %s, and %s did not run, as nobody answered. "+
		"For a new run, let the policy allow or block such calls, or %s.", undone, calls, remedy)
}

// describeUndone says what shows that a run with unanswered calls has not done its work. It is empty if
// nothing does. The file tools are asked too, as the outputs do not cover volumes.
func (a *agent) describeUndone(left outputs) string {
	s := a.conversation.State()
	hasVolumes := a.spec.Workspace != nil && len(a.spec.Workspace.Volumes) > 0
	if left.changed == 0 && (!hasVolumes || len(s.Written) == 0) {
		return "changed no file"
	}
	written := slices.Concat(left.workPaths(), s.Written)
	changed := func(name string) bool { return slices.Contains(written, name) }
	if len(s.UnansweredWrites) > 0 && !slices.ContainsFunc(s.UnansweredWrites, changed) {
		return "did not write " + nameFirst(s.UnansweredWrites, func(name string) string { return fmt.Sprintf("%.60q", name) })
	}
	if missed := a.missedEdits(s, left); len(missed) > 0 {
		return "did not make the edit of " + nameFirst(missed, func(e edit) string { return fmt.Sprintf("%.60q", e.source) })
	}
	return ""
}

// missedEdits returns the edits of unanswered commands that the run has not made in another way. A command does
// not show all that it changes, so a change to any existing file counts as making them. A new report does not.
func (a *agent) missedEdits(s conversation.State, left outputs) (missed []edit) {
	onVolume := func(name string) bool {
		return slices.ContainsFunc(a.volumePaths(), func(dir string) bool { return workspace.Within(name, dir) })
	}
	if left.edited || slices.ContainsFunc(s.Written, onVolume) {
		return nil
	}
	changed := slices.Concat(left.workPaths(), s.Written)
	for _, command := range s.UnansweredCommands {
		edits := editsIn(command)
		createdByItsPatch := func(name string) bool { return strings.Contains(command, "\n+++ b/"+name+"\n") }
		if slices.ContainsFunc(edits, func(e edit) bool { return e.madeBy(changed) }) || slices.ContainsFunc(changed, createdByItsPatch) {
			continue
		}
		missed = append(missed, edits...)
	}
	return missed
}
