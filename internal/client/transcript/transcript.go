// Package transcript turns the entries of a run's journal into items for a person to read. The items are
// plain data. Their text comes from models and tools, so a renderer must escape it.
package transcript

import (
	"cmp"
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

// maxName limits the length of the name of a tool or an argument, which a model may have made up.
const maxName = 64

// Kind classifies an item, so that a renderer can choose its style.
type Kind string

// The kinds of item.
const (
	Heading Kind = "heading"
	Action  Kind = "action"
	Detail  Kind = "detail"
	Success Kind = "success"
	Warning Kind = "warning"
	Failure Kind = "failure"
)

// Item is one event of a run.
type Item struct {
	Kind Kind
	// Label names the event in a word or two, such as "call" or "result". Gatehouse chooses it.
	Label string
	// Summary is meant for one line, and Body for any number of lines. Either may be empty.
	Summary, Body string
	// KeepWhole is set if a renderer should never shorten Body.
	KeepWhole bool
	// Arguments are a call's arguments, sorted by name. Arguments that are not a JSON object are in Body.
	Arguments []Argument
}

// Argument is one argument of a call. Value is decoded JSON.
type Argument struct {
	Name  string
	Value any
}

// Of returns the items for an entry. An entry that matters only to an audit, or has an unknown type, has none.
func Of(e journal.Entry) []Item {
	one := func(kind Kind, label, summary, body string) []Item {
		return []Item{{Kind: kind, Label: label, Summary: summary, Body: body}}
	}
	switch e.Type {
	case journal.Start:
		summary := e.Run + " with " + e.Model
		if e.Harness != "" {
			summary += " in " + e.Harness
		}
		return append(one(Heading, "start", summary, ""), unlessBlank(Item{Kind: Heading, Label: "prompt", Body: e.Text})...)
	case journal.Continue:
		return one(Detail, "continue", "from "+e.Run, "")
	case journal.Workspace:
		if e.Commit == "" {
			return unlessBlank(Item{Kind: Detail, Label: "files", Body: e.Text})
		}
		return one(Detail, "checkout", e.Commit, e.Text)
	case journal.Policy:
		var versions []string
		for _, v := range e.Policies {
			versions = append(versions, fmt.Sprintf("%s at generation %d", v.Policy, v.Generation))
		}
		return one(Detail, "policy", "now "+cmp.Or(strings.Join(versions, ", "), "none"), "")
	case journal.Verify:
		return one(Action, "verify", e.Call, e.Text)
	case journal.Compaction:
		summary := fmt.Sprintf("from about %d tokens to %d", e.Compaction.Before, e.Compaction.After)
		if turns := e.Compaction.Reasoning; turns > 0 {
			summary += fmt.Sprintf(", without the reasoning of %d turns", turns)
		}
		return one(Detail, "compact", summary, "")
	case journal.Instructions:
		if e.Text == "" {
			return one(Warning, "file", e.Path+" is not given to the model: "+e.Reason, "")
		}
		return one(Detail, "file", e.Path+" is given to the model", e.Text)
	case journal.Window:
		return one(Detail, "window", fmt.Sprintf("%s holds %d tokens", e.Model, e.Window), e.Text)
	case journal.DropReasoning:
		return one(Warning, "drop", e.Model+" goes on without its earlier reasoning", e.Text)
	case journal.Overflow:
		return one(Warning, "overflow", fmt.Sprintf("%s is now taken to hold %d tokens", e.Model, e.Window), e.Text)
	case journal.Fallback:
		return one(Warning, "fallback", "to "+e.Model, e.Text)
	case journal.Harness:
		if e.IsError {
			return one(Warning, "harness", e.Reason+": "+e.Text, "")
		}
		return one(Detail, "harness", strings.TrimSuffix(e.Reason+": "+e.Text, ": "), "")
	case journal.Turn:
		if e.Reason == journal.Aside {
			return one(Detail, "aside", "a reply for the harness's own use", e.Text)
		}
		items := unlessBlank(Item{Kind: Action, Label: "model", Body: e.Text, KeepWhole: true})
		for _, c := range e.Calls {
			items = append(items, call(c.ID, c.Name, c.Arguments))
		}
		return items
	case journal.Call:
		if e.Text == "" {
			return nil // A Turn or Verify entry has already shown this call.
		}
		return []Item{call(e.Call, e.Tool, e.Text)}
	case journal.Verdict:
		return verdict(e)
	case journal.Approval:
		return approval(e)
	case journal.Rehearsal:
		return one(Detail, "rehearse", e.Call+" on a throw-away copy of the workspace", "")
	case journal.Result:
		switch {
		case e.Reason == journal.NotDone:
			return one(Failure, "not done", e.Call, e.Text)
		case e.IsError:
			return one(Failure, "error", e.Call, e.Text)
		}
		return one(Detail, "result", e.Call, e.Text)
	case journal.Connection:
		return connection(e)
	case journal.Deps:
		return one(Detail, "deps", e.Call+" "+string(e.Patch), "")
	case journal.Notice, journal.Cut:
		return unlessBlank(Item{Kind: Warning, Label: string(e.Type), Body: e.Text, KeepWhole: true})
	case journal.Push:
		return one(Detail, "push", e.Commit, e.Text)
	case journal.Leave:
		return one(Warning, "leave", strings.TrimSuffix(e.Reason+": "+e.Text, ": "), "")
	case journal.Resume:
		return one(Detail, "resume", "in a new pod", "")
	case journal.End:
		if e.CancelledBy != "" {
			e.Text += " Cancelled by " + e.CancelledBy + "."
		}
		if v1alpha1.RunPhase(e.Phase) == v1alpha1.RunSucceeded {
			return one(Success, "end", strings.TrimSuffix(e.Phase+": "+e.Text, ": "), "")
		}
		return one(Failure, "end", fmt.Sprintf("%s (%s): %s", cmp.Or(e.Phase, string(v1alpha1.RunFailed)), e.Reason, e.Text), "")
	}
	return nil
}

// Edit returns the item for arguments that a person has edited and not yet approved.
func Edit(arguments []byte) Item {
	return withArguments(Item{Kind: Warning, Label: "edited"}, arguments)
}

// Totals returns the last item for a run that has ended: its phase and its usage.
func Totals(run *v1alpha1.AgentRun) Item {
	used, kind, changed := run.Status.Usage, Success, "unknown"
	if run.Status.Phase != v1alpha1.RunSucceeded {
		kind = Failure
	} else if used.Unanswered > 0 {
		kind = Warning
	}
	if changes := run.Status.Changes; changes != nil {
		changed = fmt.Sprint(changes.Files)
	}
	return Item{Kind: kind, Label: "end", Summary: fmt.Sprintf("%s (files changed: %s, unanswered: %d, turns: %d, calls: %d, tokens: %d, cost: %s)",
		run.Status.Phase, changed, used.Unanswered, used.Turns, used.ToolCalls, used.InputTokens+used.OutputTokens, money.OfRun(used))}
}

func unlessBlank(item Item) []Item {
	if strings.TrimSpace(item.Body) == "" {
		return nil
	}
	return []Item{item}
}

func call(id, name, arguments string) Item {
	return withArguments(Item{Kind: Action, Label: "call", Summary: id + " " + text.Line(name, maxName)}, []byte(arguments))
}

func withArguments(item Item, raw []byte) Item {
	args, err := tool.ParseArgs(raw)
	if err != nil {
		item.Body = string(raw)
		return item
	}
	for _, name := range slices.Sorted(maps.Keys(args)) {
		item.Arguments = append(item.Arguments, Argument{text.Line(name, maxName), args[name]})
	}
	return item
}

func connection(e journal.Entry) []Item {
	item := Item{Kind: Detail, Label: "connect"}
	switch c := e.Connection; {
	case c == nil:
		return nil
	case c.Omitted > 0:
		item.Summary = fmt.Sprintf("%s %d more times", e.Call, c.Omitted)
	case c.Refused != "":
		item.Kind, item.Summary = Failure, fmt.Sprintf("%s failed: %s", e.Call, c.Refused)
	default:
		item.Summary = fmt.Sprintf("%s %s:%d, %d bytes out and %d in", e.Call, c.Host, c.Port, c.Sent, c.Received)
	}
	return []Item{item}
}

func verdict(e journal.Entry) []Item {
	kind, label := Failure, "block"
	switch v1alpha1.Action(e.Action) {
	case v1alpha1.ActionAllow:
		kind, label = Success, "allow"
	case v1alpha1.ActionApprove:
		kind, label = Warning, "ask"
	}
	items := []Item{{Kind: kind, Label: label, Summary: e.Call + " " + e.Reason}}
	for _, audit := range e.Audit {
		items = append(items, Item{Kind: Detail, Label: "audit", Summary: e.Call + " " + audit})
	}
	return items
}

func approval(e journal.Entry) []Item {
	label, outcome := "approval", e.Phase
	if e.Tool == tool.AskUser {
		label, outcome = "question", approvalview.QuestionOutcome(v1alpha1.ApprovalPhase(e.Phase))
	}
	kind, summary := Failure, fmt.Sprintf("%s %s: %s", e.Call, e.Approval, outcome)
	switch v1alpha1.ApprovalPhase(e.Phase) {
	case v1alpha1.ApprovalPending:
		kind = Warning
	case v1alpha1.ApprovalApproved:
		kind = Success
	}
	if e.DecidedBy != "" {
		summary += " by " + e.DecidedBy
	}
	if v1alpha1.Scope(e.Scope) == v1alpha1.ScopeRun {
		summary += ", for the run"
	}
	if e.Reason != "" {
		summary += " (" + e.Reason + ")"
	}
	items := []Item{{Kind: kind, Label: label, Summary: summary, Body: e.Text, KeepWhole: true}}
	if e.Arguments != nil {
		items = append(items, withArguments(Item{Kind: kind, Label: "edited", Summary: e.Call}, e.Arguments))
	}
	return items
}
