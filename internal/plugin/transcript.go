package plugin

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client/approvalview"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxName bounds the name of a tool or an argument, which a model may have made up.
const maxName = 64

// transcript words a journal for people.
type transcript struct {
	screen
	// most is how many lines of a prompt, an argument or a result are shown, or 0 for all.
	most int
}

// render returns the lines for an entry. Those that matter only to an audit have none.
func (t transcript) render(e journal.Entry) string {
	switch e.Type {
	case journal.Start:
		return t.line(approvalview.Bold, "start", fmt.Sprintf("%s with %s", e.Run, e.Model)) + t.labelled(approvalview.Bold, "prompt", e.Text, t.most)
	case journal.Workspace:
		if e.Commit == "" {
			return ""
		}
		return t.line(approvalview.Faint, "checkout", e.Commit) + t.quote(e.Text, t.most)
	case journal.Verify:
		return t.line(approvalview.Cyan, "verify", e.Call) + t.quote(e.Text, t.most)
	case journal.Compaction:
		return t.compaction(e.Compaction)
	case journal.Instructions:
		if e.Text == "" {
			return t.line(approvalview.Yellow, "file", e.Path+" is not given to the model: "+e.Reason)
		}
		return t.line(approvalview.Faint, "file", e.Path+" is given to the model") + t.quote(e.Text, t.most)
	case journal.Window:
		return t.line(approvalview.Faint, "window", fmt.Sprintf("%s holds %d tokens", e.Model, e.Window)) + t.quote(e.Text, t.most)
	case journal.DropReasoning:
		return t.line(approvalview.Yellow, "drop", e.Model+" goes on without its earlier reasoning") + t.quote(e.Text, t.most)
	case journal.Overflow:
		return t.line(approvalview.Yellow, "overflow", fmt.Sprintf("%s is now taken to hold %d tokens", e.Model, e.Window)) + t.quote(e.Text, t.most)
	case journal.Fallback:
		return t.line(approvalview.Yellow, "fallback", "to "+e.Model) + t.quote(e.Text, t.most)
	case journal.Turn:
		lines := t.labelled(approvalview.Cyan, "model", e.Text, 0)
		for _, call := range e.Calls {
			lines += t.call(call)
		}
		return lines
	case journal.Verdict:
		return t.verdict(e)
	case journal.Approval:
		return t.approval(e)
	case journal.Rehearsal:
		return t.line(approvalview.Faint, "rehearse", e.Call+" on a throw-away copy of the workspace")
	case journal.Result:
		if e.Reason == journal.NotDone {
			return t.line(approvalview.Red, "not done", e.Call) + t.quote(e.Text, t.most)
		}
		if e.IsError {
			return t.line(approvalview.Red, "error", e.Call) + t.quote(e.Text, t.most)
		}
		return t.line(approvalview.Faint, "result", e.Call) + t.quote(e.Text, t.most)
	case journal.Connection:
		return t.connection(e.Call, e.Connection)
	case journal.Deps:
		return t.line(approvalview.Faint, "deps", e.Call+" "+string(e.Patch))
	case journal.Notice, journal.Cut:
		return t.labelled(approvalview.Yellow, string(e.Type), e.Text, 0)
	case journal.Leave:
		return t.line(approvalview.Yellow, "leave", strings.TrimSuffix(e.Reason+": "+e.Text, ": "))
	case journal.Resume:
		return t.line(approvalview.Faint, "resume", "in a new pod")
	case journal.End:
		return t.end(v1alpha1.RunPhase(e.Phase), e.Reason, e.Text)
	}
	return ""
}

func (t transcript) compaction(how journal.Shrink) string {
	summary := fmt.Sprintf("from about %d tokens to %d", how.Before, how.After)
	if how.Reasoning > 0 {
		summary += fmt.Sprintf(", without the reasoning of %d turns", how.Reasoning)
	}
	return t.line(approvalview.Faint, "compact", summary)
}

func (t transcript) connection(call string, link *journal.Link) string {
	switch {
	case link == nil:
		return ""
	case link.Omitted > 0:
		return t.line(approvalview.Faint, "connect", fmt.Sprintf("%s %d more times", call, link.Omitted))
	case link.Refused != "":
		return t.line(approvalview.Red, "connect", fmt.Sprintf("%s failed: %s", call, link.Refused))
	}
	return t.line(approvalview.Faint, "connect", fmt.Sprintf("%s %s:%d, %d bytes out and %d in", call, link.Host, link.Port, link.Sent, link.Received))
}

func (t transcript) labelled(color approvalview.Style, label, body string, most int) string {
	if strings.TrimSpace(body) == "" {
		return ""
	}
	return t.line(color, label, "") + t.quote(body, most)
}

func (t transcript) call(c journal.Call) string {
	return t.line(approvalview.Cyan, "call", c.ID+" "+text.Line(c.Name, maxName)) + t.arguments([]byte(c.Arguments))
}

// arguments shows each argument as key: value, and a text of several lines as those lines.
func (t transcript) arguments(raw []byte) string {
	args, err := tool.ParseArgs(raw)
	if err != nil {
		return t.quote(string(raw), t.most)
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(args)) {
		value, isText := args[key].(string)
		switch {
		case !isText:
			value = " " + jsonLine(args[key])
		case strings.Contains(value, "\n"):
			value = "\n  " + strings.ReplaceAll(strings.TrimSuffix(value, "\n"), "\n", "\n  ")
		default:
			value = " " + value
		}
		b.WriteString(t.quote(text.Line(key, maxName)+":"+value, t.most))
	}
	return b.String()
}

func (t transcript) verdict(e journal.Entry) string {
	color, label := approvalview.Red, "block"
	switch v1alpha1.Action(e.Action) {
	case v1alpha1.ActionAllow:
		color, label = approvalview.Green, "allow"
	case v1alpha1.ActionApprove:
		color, label = approvalview.Yellow, "ask"
	}
	lines := t.line(color, label, e.Call+" "+e.Reason)
	for _, audit := range e.Audit {
		lines += t.line(approvalview.Faint, "audit", e.Call+" "+audit)
	}
	return lines
}

func (t transcript) approval(e journal.Entry) string {
	color, what := approvalview.Red, fmt.Sprintf("%s %s: %s", e.Call, e.Approval, e.Phase)
	switch v1alpha1.ApprovalPhase(e.Phase) {
	case v1alpha1.ApprovalPending:
		color = approvalview.Yellow
	case v1alpha1.ApprovalApproved:
		color = approvalview.Green
	}
	if e.DecidedBy != "" {
		what += " by " + e.DecidedBy
	}
	if v1alpha1.Scope(e.Scope) == v1alpha1.ScopeRun {
		what += ", for the run"
	}
	if e.Reason != "" {
		what += " (" + e.Reason + ")"
	}
	lines := t.line(color, "approval", what) + t.quote(e.Text, 0)
	if e.Arguments != nil {
		lines += t.line(color, "edited", e.Call) + t.arguments(e.Arguments)
	}
	return lines
}

func (t transcript) end(phase v1alpha1.RunPhase, reason, message string) string {
	switch phase {
	case v1alpha1.RunSucceeded:
		return t.line(approvalview.Green, "end", strings.TrimSuffix(fmt.Sprintf("%s: %s", phase, message), ": "))
	case "":
		phase = v1alpha1.RunFailed
	}
	return t.line(approvalview.Red, "end", fmt.Sprintf("%s (%s): %s", phase, reason, message))
}

// totals is the last line about a run that has ended.
func (t transcript) totals(run *v1alpha1.AgentRun) string {
	used, color, changed := run.Status.Usage, approvalview.Green, "unknown"
	if run.Status.Phase != v1alpha1.RunSucceeded {
		color = approvalview.Red
	} else if used.Unanswered > 0 {
		color = approvalview.Yellow
	}
	if changes := run.Status.Changes; changes != nil {
		changed = fmt.Sprint(changes.Files)
	}
	return t.line(color, "end", fmt.Sprintf("%s (files changed: %s, unanswered: %d, turns: %d, calls: %d, tokens: %d, cost: %s)",
		run.Status.Phase, changed, used.Unanswered, used.Turns, used.ToolCalls, used.InputTokens+used.OutputTokens, money.OfRun(used)))
}
