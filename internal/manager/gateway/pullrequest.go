package gateway

import (
	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
	"gatehouse.dev/gatehouse/internal/text"
)

var tooOldForPullRequest = runstatus.State{
	Phase: v1alpha1.RunFailed, Reason: v1alpha1.ReasonAgentError,
	Message: "The agent image is too old for spec.outputs.pullRequest. Upgrade the chart's agent.image.",
}

// recordPullRequest puts an agent's report in the status. The forge chose some of the texts, so those are cut to what the CRD
// takes. A report that arrives late cannot hide a pull request that exists.
func recordPullRequest(run *v1alpha1.AgentRun, reported *v1alpha1.PullRequestStatus) {
	if reported == nil || run.Spec.PullRequest() == nil || run.Status.PullRequest.Published() && !reported.Published() {
		return
	}
	run.Status.PullRequest = &v1alpha1.PullRequestStatus{
		State: reported.State, Message: text.Line(reported.Message, 2000), URL: text.Line(reported.URL, 2000), Number: reported.Number,
		Base: reported.Base, Branch: reported.Branch, Commit: reported.Commit,
	}
}
