// Package runstatus reads and sets the phase and the conditions of a run, and keeps them consistent.
// Batches have the same conditions.
package runstatus

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/text"
)

// maxMessage keeps a message within what an Event can carry.
const maxMessage = 960

// State is what a run is doing, or why it is stuck or has ended.
type State struct {
	Phase   v1alpha1.RunPhase
	Reason  string
	Message string
	// Stuck means that the run cannot continue until the cause is gone. If that takes too long, the run is also Stalled.
	Stuck bool
}

// Working is the state of a run that has started and waits for nothing.
var Working = State{Phase: v1alpha1.RunRunning, Reason: v1alpha1.ReasonWorking, Message: "The agent is working."}

// Of returns the state of a run.
func Of(run *v1alpha1.AgentRun) State { return FromConditions(run.Status.Phase, run.Status.Conditions) }

// BetweenPods reports whether a run has no current pod: it has had none, or waits for its next attempt.
func BetweenPods(run *v1alpha1.AgentRun) bool {
	return run.Status.PodName == "" || run.Status.NextAttemptTime != nil
}

// FromConditions returns the state of a run or a batch, given its phase and conditions.
func FromConditions(phase v1alpha1.RunPhase, conditions []metav1.Condition) State {
	s := State{Phase: phase}
	if c := meta.FindStatusCondition(conditions, v1alpha1.ConditionSucceeded); c != nil {
		s.Reason, s.Message = c.Reason, c.Message
	}
	s.Stuck = !s.Phase.Final() &&
		(meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStuck) || meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled))
	return s
}

// Set updates a run's phase and conditions to a state. For a final phase it also clears what the run waited for.
func Set(run *v1alpha1.AgentRun, s State, now time.Time) {
	status := &run.Status
	status.ObservedGeneration, status.Phase = run.Generation, s.Phase
	if s.Phase.Final() {
		status.PendingApproval, status.NextAttemptTime = "", nil
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAgentLeft)
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAgentWaiting)
		status.CompletionTime = cmp.Or(status.CompletionTime, &metav1.Time{Time: now})
	}
	s.SetConditions(&status.Conditions, run.Generation, now)
}

// SetConditions sets the conditions of a run or a batch.
func (s State) SetConditions(conditions *[]metav1.Condition, generation int64, now time.Time) {
	final, succeeded := s.Phase.Final(), metav1.ConditionUnknown
	if final {
		succeeded = ConditionStatus(s.Phase == v1alpha1.RunSucceeded)
	}
	stalled := s.SetStuck(conditions, generation, now)
	for _, c := range []metav1.Condition{
		{Type: v1alpha1.ConditionFinished, Status: ConditionStatus(final)},
		{Type: v1alpha1.ConditionSucceeded, Status: succeeded},
		{Type: v1alpha1.ConditionReconciling, Status: ConditionStatus(!final && !stalled && s.Phase != v1alpha1.RunSuspended)},
		{Type: v1alpha1.ConditionStalled, Status: ConditionStatus(stalled || s.Phase == v1alpha1.RunFailed)},
	} {
		c.Reason, c.Message, c.ObservedGeneration = s.Reason, s.Message, generation
		PutCondition(conditions, c, now)
	}
}

// SetCondition sets one condition of a run.
func SetCondition(run *v1alpha1.AgentRun, kind string, status metav1.ConditionStatus, reason, message string, now time.Time) {
	PutCondition(&run.Status.Conditions, metav1.Condition{Type: kind, Status: status, Reason: reason, Message: message, ObservedGeneration: run.Generation}, now)
}

// PutCondition sets one condition. The message may come from a user or a model, so it is escaped and cut to one line.
func PutCondition(conditions *[]metav1.Condition, c metav1.Condition, now time.Time) {
	if old := meta.FindStatusCondition(*conditions, c.Type); old == nil || old.Message != c.Message {
		c.Message = text.Line(c.Message, maxMessage)
	}
	c.LastTransitionTime = metav1.Time{Time: now}
	meta.SetStatusCondition(conditions, c)
}

// ConditionStatus converts a bool to a condition's status.
func ConditionStatus(b bool) metav1.ConditionStatus {
	if b {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

// NotDone reports whether a run failed because its model reported the task as not done, or because nobody answered its
// request for approval.
func NotDone(run *v1alpha1.AgentRun) bool {
	reason := Of(run).Reason
	return reason == v1alpha1.ReasonNotDone || reason == v1alpha1.ReasonUnanswered
}

// Retriable reports whether a batch may try a failed run's item again. A run that was NotDone is not retried, as the next
// run would be refused the same calls, at the same cost. Nor is a run whose change a policy, a person or the forge refused.
func Retriable(run *v1alpha1.AgentRun) bool {
	switch Of(run).Reason {
	case v1alpha1.ReasonPublishingBlocked, v1alpha1.ReasonPublishingRejected, v1alpha1.ReasonChangeIncomplete, v1alpha1.ReasonBaseMoved,
		v1alpha1.ReasonBranchTaken, v1alpha1.ReasonBranchProtected, v1alpha1.ReasonPullRequestClosed, v1alpha1.ReasonPullRequestRefused:
		return false
	}
	return !run.Spec.Cancel && !NotDone(run)
}
