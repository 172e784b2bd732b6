package transcript

import (
	"strings"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// PullRequest returns the item that gives a run's pull request, or says why there is none. It returns nothing for a run that
// asks for none, or that has not come to it yet.
func PullRequest(run *v1alpha1.AgentRun) []Item {
	item := Item{Kind: Warning, Label: "pr"}
	switch pr := run.Status.PullRequest; {
	case pr != nil:
		item.Summary, item.Body, item.KeepWhole = strings.TrimSpace(string(pr.State)+" "+pr.URL), pr.Message, true
		if pr.Published() {
			item.Kind = Success
		}
	case run.Spec.PullRequest() == nil || !run.Status.Phase.Final():
		return nil
	case run.Status.Phase == v1alpha1.RunSucceeded:
		item.Summary = "The run's status does not say what became of the pull request."
	default:
		item.Summary = "There is no pull request, as the run did not succeed."
	}
	return []Item{item}
}
