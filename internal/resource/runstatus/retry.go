package runstatus

import "gatehouse.dev/gatehouse/api/v1alpha1"

// NotDone reports whether a run failed because its model said so, or because nobody answered it.
func NotDone(run *v1alpha1.AgentRun) bool {
	reason := Of(run).Reason
	return reason == v1alpha1.ReasonNotDone || reason == v1alpha1.ReasonUnanswered
}

// Retriable reports whether a batch may try a failed run's item again. After a run that was not done,
// the next would meet the same refusals, at the same cost.
func Retriable(run *v1alpha1.AgentRun) bool { return !run.Spec.Cancel && !NotDone(run) }
