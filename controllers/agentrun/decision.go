package agentrun

import (
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// step is what to do about a run.
type step struct {
	state                           runstatus.State
	createPod, deletePod, deleteRun bool
	// preparing keeps the run's slot while a pod prepares its claim. replacePreparer deletes that pod.
	preparing, replacePreparer bool
	// release takes the run from its pod.
	release *release
	// recheck is when to look again if nothing changes before.
	recheck time.Duration

	pendingApproval string
	cancelRequested bool
}

// release is how a run parts from a pod. From then on the gateway serves that pod no more.
type release struct {
	// lost counts it as a restart.
	lost bool
	// pause is the least time before the next pod.
	pause time.Duration
}

// apply makes the run's status show the step.
func (s step) apply(run *v1alpha1.AgentRun, now time.Time) {
	status := &run.Status
	status.PendingApproval = s.pendingApproval
	if s.state.Phase.Final() && !status.Phase.Final() && mayHaveUnreportedTurns(status) {
		status.Usage.Spending = money.OfRun(status.Usage).AtLeast().Spending()
	}
	if s.state.Phase.Final() && !status.Phase.Final() {
		s.state.Message += snapshotNote(status.Outputs)
	}
	if s.release != nil {
		status.AgentID, status.NextAttemptTime = "", &metav1.Time{Time: now.Add(s.release.pause)}
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAgentWaiting)
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAgentLeft)
		if s.release.lost {
			status.Restarts++
		}
	}
	runstatus.Set(run, s.state, now)
	if s.cancelRequested {
		runstatus.SetCondition(run, v1alpha1.ConditionCancelRequested, metav1.ConditionTrue, v1alpha1.ReasonCancelling, "spec.cancel is set.", now)
	}
}

// mayHaveUnreportedTurns reports whether an agent of the run may have gone without its last report.
func mayHaveUnreportedTurns(status *v1alpha1.AgentRunStatus) bool {
	return (status.AgentID != "" || status.Restarts > 0) && !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionAgentLeft)
}

// within makes the step look again after d at the latest.
func (s step) within(d time.Duration) step {
	if s.recheck == 0 || d < s.recheck {
		s.recheck = d
	}
	return s
}

func showing(phase v1alpha1.RunPhase, reason, message string) step {
	return step{state: runstatus.State{Phase: phase, Reason: reason, Message: message}}
}

func stuck(phase v1alpha1.RunPhase, t *trouble) step {
	return step{state: runstatus.State{Phase: phase, Reason: t.reason, Message: t.message, Stuck: true}}
}

func failed(t *trouble) step { return showing(v1alpha1.RunFailed, t.reason, t.message) }

func cancelled(message string) step {
	next := showing(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, message)
	next.deletePod = true
	return next
}

// askAgain is the step for a run that nothing will tell when its trouble is over. It asks less often as it ages.
func askAgain(run *v1alpha1.AgentRun, t *trouble, now time.Time) step {
	return stuck(v1alpha1.RunPending, t).within(min(max(now.Sub(run.CreationTimestamp.Time)/4, time.Second), 30*time.Second))
}

// until returns the time left before a deadline, or reports that it has passed.
func until(deadline, now time.Time) (left time.Duration, over bool) {
	left = max(deadline.Sub(now), 0)
	return left, left == 0
}
