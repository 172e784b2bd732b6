// Package render lays out transcripts and Approvals for a terminal.
package render

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxName bounds the name of a tool or an argument, which a model may have made up.
const maxName = 64

// Transcript words a journal for people.
type Transcript struct {
	terminal.Screen
	// MaxLines is how many lines of a prompt, an argument or a result are shown, or 0 for all.
	MaxLines int
}

// Render returns the lines for an entry. Those that matter only to an audit have none.
func (t Transcript) Render(e journal.Entry) string {
	switch e.Type {
	case journal.Start:
		return t.Line(terminal.Bold, "start", fmt.Sprintf("%s with %s", e.Run, e.Model)) + t.labelled(terminal.Bold, "prompt", e.Text, t.MaxLines)
	case journal.Workspace:
		if e.Commit == "" {
			return ""
		}
		return t.Line(terminal.Faint, "checkout", e.Commit) + t.Quote(e.Text, t.MaxLines)
	case journal.Verify:
		return t.Line(terminal.Cyan, "verify", e.Call) + t.Quote(e.Text, t.MaxLines)
	case journal.Compaction:
		return t.compaction(e.Compaction)
	case journal.Instructions:
		if e.Text == "" {
			return t.Line(terminal.Yellow, "file", e.Path+" is not given to the model: "+e.Reason)
		}
		return t.Line(terminal.Faint, "file", e.Path+" is given to the model") + t.Quote(e.Text, t.MaxLines)
	case journal.Window:
		return t.Line(terminal.Faint, "window", fmt.Sprintf("%s holds %d tokens", e.Model, e.Window)) + t.Quote(e.Text, t.MaxLines)
	case journal.DropReasoning:
		return t.Line(terminal.Yellow, "drop", e.Model+" goes on without its earlier reasoning") + t.Quote(e.Text, t.MaxLines)
	case journal.Overflow:
		return t.Line(terminal.Yellow, "overflow", fmt.Sprintf("%s is now taken to hold %d tokens", e.Model, e.Window)) + t.Quote(e.Text, t.MaxLines)
	case journal.Fallback:
		return t.Line(terminal.Yellow, "fallback", "to "+e.Model) + t.Quote(e.Text, t.MaxLines)
	case journal.Turn:
		lines := t.labelled(terminal.Cyan, "model", e.Text, 0)
		for _, call := range e.Calls {
			lines += t.call(call)
		}
		return lines
	case journal.Verdict:
		return t.verdict(e)
	case journal.Approval:
		return t.approval(e)
	case journal.Rehearsal:
		return t.Line(terminal.Faint, "rehearse", e.Call+" on a throw-away copy of the workspace")
	case journal.Result:
		if e.Reason == journal.NotDone {
			return t.Line(terminal.Red, "not done", e.Call) + t.Quote(e.Text, t.MaxLines)
		}
		if e.IsError {
			return t.Line(terminal.Red, "error", e.Call) + t.Quote(e.Text, t.MaxLines)
		}
		return t.Line(terminal.Faint, "result", e.Call) + t.Quote(e.Text, t.MaxLines)
	case journal.Connection:
		return t.connection(e.Call, e.Connection)
	case journal.Deps:
		return t.Line(terminal.Faint, "deps", e.Call+" "+string(e.Patch))
	case journal.Notice, journal.Cut:
		return t.labelled(terminal.Yellow, string(e.Type), e.Text, 0)
	case journal.Leave:
		return t.Line(terminal.Yellow, "leave", strings.TrimSuffix(e.Reason+": "+e.Text, ": "))
	case journal.Resume:
		return t.Line(terminal.Faint, "resume", "in a new pod")
	case journal.End:
		return t.end(v1alpha1.RunPhase(e.Phase), e.Reason, e.Text)
	}
	return ""
}

func (t Transcript) compaction(how journal.Shrink) string {
	summary := fmt.Sprintf("from about %d tokens to %d", how.Before, how.After)
	if how.Reasoning > 0 {
		summary += fmt.Sprintf(", without the reasoning of %d turns", how.Reasoning)
	}
	return t.Line(terminal.Faint, "compact", summary)
}

func (t Transcript) connection(call string, link *journal.Link) string {
	switch {
	case link == nil:
		return ""
	case link.Omitted > 0:
		return t.Line(terminal.Faint, "connect", fmt.Sprintf("%s %d more times", call, link.Omitted))
	case link.Refused != "":
		return t.Line(terminal.Red, "connect", fmt.Sprintf("%s failed: %s", call, link.Refused))
	}
	return t.Line(terminal.Faint, "connect", fmt.Sprintf("%s %s:%d, %d bytes out and %d in", call, link.Host, link.Port, link.Sent, link.Received))
}

func (t Transcript) labelled(color terminal.Style, label, body string, most int) string {
	if strings.TrimSpace(body) == "" {
		return ""
	}
	return t.Line(color, label, "") + t.Quote(body, most)
}

func (t Transcript) call(c journal.Call) string {
	return t.Line(terminal.Cyan, "call", c.ID+" "+text.Line(c.Name, maxName)) + t.Arguments([]byte(c.Arguments))
}

// arguments shows each argument as key: value, and a text of several lines as those lines.
func (t Transcript) Arguments(raw []byte) string {
	args, err := tool.ParseArgs(raw)
	if err != nil {
		return t.Quote(string(raw), t.MaxLines)
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(args)) {
		value, isText := args[key].(string)
		switch {
		case !isText:
			value = " " + terminal.JSONLine(args[key])
		case strings.Contains(value, "\n"):
			value = "\n  " + strings.ReplaceAll(strings.TrimSuffix(value, "\n"), "\n", "\n  ")
		default:
			value = " " + value
		}
		b.WriteString(t.Quote(text.Line(key, maxName)+":"+value, t.MaxLines))
	}
	return b.String()
}

func (t Transcript) verdict(e journal.Entry) string {
	color, label := terminal.Red, "block"
	switch v1alpha1.Action(e.Action) {
	case v1alpha1.ActionAllow:
		color, label = terminal.Green, "allow"
	case v1alpha1.ActionApprove:
		color, label = terminal.Yellow, "ask"
	}
	lines := t.Line(color, label, e.Call+" "+e.Reason)
	for _, audit := range e.Audit {
		lines += t.Line(terminal.Faint, "audit", e.Call+" "+audit)
	}
	return lines
}

func (t Transcript) approval(e journal.Entry) string {
	color, what := terminal.Red, fmt.Sprintf("%s %s: %s", e.Call, e.Approval, e.Phase)
	switch v1alpha1.ApprovalPhase(e.Phase) {
	case v1alpha1.ApprovalPending:
		color = terminal.Yellow
	case v1alpha1.ApprovalApproved:
		color = terminal.Green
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
	lines := t.Line(color, "approval", what) + t.Quote(e.Text, 0)
	if e.Arguments != nil {
		lines += t.Line(color, "edited", e.Call) + t.Arguments(e.Arguments)
	}
	return lines
}

func (t Transcript) end(phase v1alpha1.RunPhase, reason, message string) string {
	switch phase {
	case v1alpha1.RunSucceeded:
		return t.Line(terminal.Green, "end", strings.TrimSuffix(fmt.Sprintf("%s: %s", phase, message), ": "))
	case "":
		phase = v1alpha1.RunFailed
	}
	return t.Line(terminal.Red, "end", fmt.Sprintf("%s (%s): %s", phase, reason, message))
}

// Totals is the last line about a run that has ended.
func (t Transcript) Totals(run *v1alpha1.AgentRun) string {
	used, color, changed := run.Status.Usage, terminal.Green, "unknown"
	if run.Status.Phase != v1alpha1.RunSucceeded {
		color = terminal.Red
	} else if used.Unanswered > 0 {
		color = terminal.Yellow
	}
	if changes := run.Status.Changes; changes != nil {
		changed = fmt.Sprint(changes.Files)
	}
	return t.Line(color, "end", fmt.Sprintf("%s (files changed: %s, unanswered: %d, turns: %d, calls: %d, tokens: %d, cost: %s)",
		run.Status.Phase, changed, used.Unanswered, used.Turns, used.ToolCalls, used.InputTokens+used.OutputTokens, money.OfRun(used)))
}
