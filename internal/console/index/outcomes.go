package index

import (
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxAnswer is how many bytes of an answer the page of a batch shows.
const maxAnswer = 400

// Waits holds the Approvals of every phase, with only their run, their decision and their times.
var Waits = Kind[*v1alpha1.Approval]{source{resource: "approvals"}, trimToWait}

// Outcomes holds the runs that have a label, such as those of one batch, with what they came to. The start of a
// structured result takes the place of status.output.
func Outcomes(label, value string) Kind[*v1alpha1.AgentRun] {
	return Kind[*v1alpha1.AgentRun]{source{resource: "agentruns", labels: label + "=" + value}, trimToOutcome}
}

func trimToOutcome(run *v1alpha1.AgentRun) {
	status := run.Status
	if status.Result != nil {
		status.Output = string(status.Result.Raw)
	}
	run.Annotations, run.Spec = nil, v1alpha1.AgentRunSpec{Cancel: run.Spec.Cancel}
	run.Status = v1alpha1.AgentRunStatus{
		Phase: status.Phase, Conditions: trimConditions(status.Conditions), Usage: status.Usage, PullRequest: status.PullRequest,
		Output: text.Cut(status.Output, maxAnswer),
	}
}

func trimToWait(a *v1alpha1.Approval) {
	spec, status := a.Spec, a.Status
	a.Labels, a.Annotations = nil, nil
	a.Spec = v1alpha1.ApprovalSpec{
		Decision: spec.Decision, DecidedAt: spec.DecidedAt,
		Request: v1alpha1.ApprovalRequest{RunUID: spec.Request.RunUID, ExpiresAt: spec.Request.ExpiresAt},
	}
	a.Status = v1alpha1.ApprovalStatus{Phase: status.Phase}
	if c := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionDecided); c != nil {
		a.Status.Conditions = []metav1.Condition{{Type: c.Type, Status: c.Status, LastTransitionTime: c.LastTransitionTime}}
	}
}
