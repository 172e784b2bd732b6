package runstatus

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	// objectGrace is long enough for the other objects of a commit to be applied, and for the kubelet to try again.
	objectGrace = 30 * time.Second
	// serverGrace is long enough for a server to start or restart, or for a rate limit to pass.
	serverGrace = 2 * time.Minute
)

// stallGrace returns how long an object may be stuck for a reason before it is Stalled. Flux and Argo CD report a
// Stalled object as failed, so a cause that may pass by itself gets time to do so.
func stallGrace(reason string) time.Duration {
	switch reason {
	case v1alpha1.ReasonRestored, v1alpha1.ReasonInvalid:
		return 0 // only a change to the object itself mends these
	case v1alpha1.ReasonModelUnavailable, v1alpha1.ReasonMCPUnavailable, v1alpha1.ReasonGitUnavailable,
		v1alpha1.ReasonOutputsNotStored, v1alpha1.ReasonImagePullFailed, v1alpha1.ReasonForgeUnavailable, v1alpha1.ReasonForgeRateLimited:
		return serverGrace
	default:
		return objectGrace
	}
}

// SetStuck sets or removes the condition Stuck, and reports whether the object should be Stalled. A new reason does not
// restart the grace period, so causes that take turns cannot put off the stall.
func (s State) SetStuck(conditions *[]metav1.Condition, generation int64, now time.Time) (stalled bool) {
	if !s.Stuck {
		meta.RemoveStatusCondition(conditions, v1alpha1.ConditionStuck)
		return false
	}
	PutCondition(conditions, metav1.Condition{
		Type: v1alpha1.ConditionStuck, Status: metav1.ConditionTrue, Reason: s.Reason, Message: s.Message, ObservedGeneration: generation,
	}, now)
	return UntilStalled(*conditions, now) == 0
}

// UntilStalled returns what is left of a stuck object's grace period. It is 0 if the object is not stuck, or is Stalled.
func UntilStalled(conditions []metav1.Condition, now time.Time) time.Duration {
	stuck := meta.FindStatusCondition(conditions, v1alpha1.ConditionStuck)
	if stuck == nil || meta.IsStatusConditionTrue(conditions, v1alpha1.ConditionStalled) {
		return 0
	}
	return max(stuck.LastTransitionTime.Add(stallGrace(stuck.Reason)).Sub(now), 0)
}
