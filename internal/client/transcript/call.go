package transcript

import (
	"cmp"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

// verifyTool stands for the tool of the call that runs spec.verify.command.
const verifyTool = "verify"

// subjectArguments are the arguments that can stand for a call, the most telling first.
var subjectArguments = []string{tool.CommandArg, tool.URLArg, "question", "pattern", "query", tool.PathArg, "code", tool.ReasonArg}

// Call is all that a journal says about one call.
type Call struct {
	ID, Tool string
	// Request has the arguments that the call was made with.
	Request Item
	// Steps are the verdicts, approvals, connections and other events, in order.
	Steps []Item
	// Verdict, Approval and Result are the last entries of those types, or empty.
	Verdict, Approval, Result journal.Entry
	// Edited is set if a person replaced the arguments. The step has the new ones.
	Edited bool

	subject string
	started time.Time
	// asking counts the steps up to that of a pending approval, or is 0.
	asking int
}

func (c *Call) add(e journal.Entry) {
	switch e.Type {
	case journal.Call:
		if e.Text != "" {
			c.setArguments([]byte(e.Text))
		}
		return
	case journal.Intent:
		c.started = e.Time
		return
	case journal.Result:
		c.Result = e
		return
	case journal.Verdict:
		c.Verdict = e
	case journal.Approval:
		if c.asking > 0 && c.asking == len(c.Steps) && c.Approval.Approval == e.Approval {
			c.Steps = c.Steps[:c.asking-1] // The decision takes the place of "Pending".
		}
		c.Approval, c.started, c.asking = e, time.Time{}, 0
		if v1alpha1.ApprovalPhase(e.Phase) == v1alpha1.ApprovalPending {
			c.asking = len(c.Steps) + 1
		}
		if e.Arguments != nil && v1alpha1.ApprovalPhase(e.Phase) == v1alpha1.ApprovalApproved {
			c.Edited, c.subject = true, subjectOf(withArguments(Item{}, e.Arguments))
		}
	}
	for _, step := range timelineItems(e) {
		step.Summary = strings.TrimSpace(strings.TrimPrefix(step.Summary, c.ID))
		if e.Type == journal.Verdict && step.Label != "audit" && !strings.Contains(step.Summary, e.Rule) {
			step.Summary = e.Rule + ": " + step.Summary
		}
		c.Steps = append(c.Steps, step)
	}
}

func (c *Call) setArguments(raw []byte) {
	c.Request = withArguments(Item{}, raw)
	c.subject = cmp.Or(c.subject, subjectOf(c.Request))
}

func subjectOf(request Item) string {
	for _, name := range subjectArguments {
		for _, argument := range request.Arguments {
			if value, isString := argument.Value.(string); isString && argument.Name == name {
				return value
			}
		}
	}
	return ""
}

// Subject returns the command, the path or whatever else says most about the call, after any edit. It may be empty.
func (c *Call) Subject() string { return c.subject }

// Output returns all that the journal has of the call's output.
func (c *Call) Output() string { return cmp.Or(c.Result.Whole, c.Result.Text) }

// Duration returns how long the call ran, or 0 if it did not run to its end.
func (c *Call) Duration() time.Duration {
	if c.started.IsZero() || c.Result.Type == "" || c.Result.Reason == journal.Interrupted {
		return 0
	}
	return c.Result.Time.Sub(c.started)
}

// Outcome sums up a call in a word or two. ended says that no result can follow.
func (c *Call) Outcome(ended bool) (Kind, string) {
	hasResult, decision := c.Result.Type != "", v1alpha1.ApprovalPhase(c.Approval.Phase)
	switch {
	case c.Result.Reason == journal.NotDone:
		return Failure, "Not done"
	case c.Result.Reason == journal.Interrupted:
		return Warning, "Interrupted"
	case c.Result.Reason == journal.Unanswered, decision == v1alpha1.ApprovalExpired:
		return Warning, "Unanswered"
	case v1alpha1.Action(c.Verdict.Action) == v1alpha1.ActionBlock:
		return Failure, "Blocked"
	case decision == v1alpha1.ApprovalRejected && c.Tool == tool.AskUser:
		return Warning, "Declined"
	case decision == v1alpha1.ApprovalRejected:
		return Failure, "Rejected"
	case c.Result.IsError:
		return Failure, "Failed"
	case hasResult:
		return Success, "Done"
	case ended:
		return Detail, "No result"
	case decision == v1alpha1.ApprovalPending:
		return Warning, "Waiting"
	case !c.started.IsZero():
		return Action, "Running"
	}
	return Detail, "Not started"
}
