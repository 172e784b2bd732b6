package rundetail

import (
	"cmp"
	"encoding/json"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/console/view"
	"gatehouse.dev/gatehouse/internal/contract/consolepath"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// banner says why a run is not simply working or done.
type banner struct {
	tone                   view.Tone
	title, message, advice string
}

func (p page) banner() *banner {
	s := p.state
	switch {
	case s.Phase == v1alpha1.RunFailed:
		return &banner{view.Bad, "Failed: " + s.Reason, s.Message, advice[s.Reason]}
	case s.Phase == v1alpha1.RunCancelled:
		title := "Cancelled"
		if by := p.object.GetAnnotations()[v1alpha1.CancelledByAnnotation]; by != "" {
			title += " by " + by
		}
		return &banner{tone: view.Neutral, title: title, message: s.Message}
	case s.Phase.Final() && p.status.Usage.Unanswered > 0:
		message := fmt.Sprintf("Calls that did not run because nobody answered: %d.", p.status.Usage.Unanswered)
		return &banner{view.Warning, "Some calls got no answer", message, "Check that the work is complete without them."}
	case s.Phase.Final():
		return nil
	case s.Stuck:
		return &banner{view.Bad, "Stuck: " + s.Reason, s.Message, cmp.Or(advice[s.Reason], "Fix what the message names.") + " It goes on once the cause is gone."}
	case isCancelled(p.Work):
		return &banner{tone: view.Neutral, title: "Being cancelled", message: "What was done so far is kept."}
	case s.Reason == v1alpha1.ReasonWorking, p.status.PendingApproval != "" && s.Phase == v1alpha1.RunAwaitingApproval:
		return nil
	case s.Message != "":
		return &banner{tone: view.Neutral, title: s.Reason, message: s.Message}
	case s.Phase == "" || s.Phase == v1alpha1.RunPending:
		return &banner{view.Neutral, "Waiting for the manager", "It has not seen this " + p.noun + " yet.", "If this lasts, check that the manager is running."}
	}
	return nil
}

// fact is a line of the details. It is a link if it has a path.
type fact struct{ term, value, path string }

func (p page) facts() (facts []fact) {
	namespace := p.object.GetNamespace()
	add := func(term, value string, path func(namespace, name string) string) {
		switch {
		case value == "":
		case path == nil:
			facts = append(facts, fact{term: term, value: value})
		default:
			facts = append(facts, fact{term, value, path(namespace, value)})
		}
	}
	add("Created by", p.object.GetAnnotations()[v1alpha1.CreatorAnnotation], nil)
	if p.Run == nil {
		add("Template", p.Request.Spec.TemplateRef.Name, consolepath.Template)
		if from := p.Request.Spec.ContinueFrom; from != nil {
			add("Continues", from.Request, consolepath.Request)
		}
		return facts
	}
	spec, origin := p.Run.Spec, originOf(p.Run)
	add("Model", spec.Model.Name, nil)
	if spec.Harness != nil {
		add("Harness", spec.Harness.Name, nil)
	}
	if spec.PolicyRef != nil {
		add("Policy", spec.PolicyRef.Name, consolepath.Policy)
	} else {
		add("Policy", "None named", nil)
	}
	add("Sandbox", string(p.status.Sandbox), nil)
	add("Template", origin[v1alpha1.TemplateLabel], consolepath.Template)
	add("Request", origin[v1alpha1.RequestLabel], nil)
	add("Schedule", origin[v1alpha1.ScheduleLabel], consolepath.Schedule)
	add("Batch", origin[v1alpha1.BatchLabel], consolepath.Batch)
	add("Item", cmp.Or(p.Run.Annotations[v1alpha1.ItemAnnotation], origin[v1alpha1.ItemLabel]), nil)
	if spec.ContinueFrom != nil {
		add("Continues", spec.ContinueFrom.Run, consolepath.Run)
	}
	if spec.IsUnattended() {
		add("Approvals", "None, as it is unattended", nil)
	}
	add("Active time limit", shortDuration(spec.Limits.WithDefaults().ActiveTime.Duration), nil)
	if p.status.Restarts > 0 {
		add("Pods lost", view.Number(p.status.Restarts), nil)
	}
	if start, end := p.status.StartTime, p.status.CompletionTime; start != nil && end != nil {
		add("Took", shortDuration(max(end.Sub(start.Time), time.Second)), nil)
	}
	return facts
}

// originOf ignores the labels of a run that a user created. The runs of release 0.1.0 have only labels.
func originOf(run *v1alpha1.AgentRun) map[string]string {
	if origin := owned.Origin(run); len(origin) > 0 || metav1.GetControllerOf(run) == nil {
		return origin
	}
	return run.Labels
}

// meter is an amount that was used. It has a bar if both the amount and its limit are known.
type meter struct {
	term, used, limit string
	share             float64
	hasBar            bool
}

func (p page) meters() []meter {
	used, cost := p.status.Usage, money.OfRun(p.status.Usage)
	turns := meter{term: "Turns", used: view.Number(used.Turns)}
	tokens := meter{term: "Tokens", used: view.Number(used.InputTokens + used.OutputTokens)}
	dollars := meter{term: "Cost", used: cost.String()}
	if p.Run != nil {
		limits := p.Run.Spec.Limits.WithDefaults()
		turns.limit, turns.share, turns.hasBar = view.Number(limits.Turns), float64(used.Turns)/float64(limits.Turns), true
		tokens.limit, tokens.share, tokens.hasBar = view.Number(limits.Tokens), float64(used.InputTokens+used.OutputTokens)/float64(limits.Tokens), true
		if limit := money.Limit(limits.Cost); limit.IsPositive() {
			dollars.limit, dollars.share, dollars.hasBar = money.Format(limit), cost.Known.Div(limit).InexactFloat64(), cost.Exact() != nil
		}
	}
	return []meter{turns, tokens, dollars}
}

func (p page) calls() string {
	used := p.status.Usage
	calls := view.Number(used.ToolCalls)
	if v := used.Verdicts; v.Approve+v.Block > 0 {
		calls += fmt.Sprintf(" (%s asked, %s blocked)", view.Number(v.Approve), view.Number(v.Block))
	}
	return calls
}

// task returns what the run is for.
func (p page) task() string {
	switch {
	case p.Run != nil:
		return p.Run.Spec.Prompt
	case p.Request.Spec.ContinueFrom != nil:
		return p.Request.Spec.ContinueFrom.Message
	}
	return ""
}

// noRun says why a request has no run to show.
func (p page) noRun() string {
	switch {
	case p.Request.Status.RunUID != "":
		return "The run of this request was deleted, or you may not read it. This is what the request has kept of its status."
	case p.state.Phase.Final():
		return "This request ended without a run."
	}
	return "This request has no run yet. The page leads to the run once there is one."
}

func jsonText(value *runtime.RawExtension) string { return indented(json.RawMessage(value.Raw)) }

func pullRequestTone(pr *v1alpha1.PullRequestStatus) view.Tone {
	switch {
	case pr.Published():
		return view.Good
	case pr.State == v1alpha1.PullRequestNotPublished:
		return view.Warning
	}
	return view.Neutral
}
