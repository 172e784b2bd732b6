package agentrun

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// decision is the state that a run should show, and the actions that the reconciler should take.
type decision struct {
	state                           runstatus.State
	createPod, deletePod, deleteRun bool
	// preparing keeps the run's slot while a pod prepares its claim. replacePreparer deletes that pod.
	preparing, replacePreparer bool
	// release, if set, detaches the run from its pod.
	release *podRelease
	// requeueAfter is when to reconcile again if no event comes first.
	requeueAfter time.Duration

	pendingApproval string
	cancelRequested bool
}

// podRelease detaches a run from its pod: the controller clears status.agentID and sets status.nextAttemptTime. The
// gateway then refuses that pod's requests.
type podRelease struct {
	// lost makes the release count as a restart.
	lost bool
	// pause is the minimum time before the next pod is created.
	pause time.Duration
	// failedNode is the pod's node, if the pod leaves because its sandbox does not work there.
	failedNode string
}

// apply writes the decision into the run's status.
func (d decision) apply(run *v1alpha1.AgentRun, now time.Time) {
	status := &run.Status
	status.PendingApproval = d.pendingApproval
	if d.state.Phase.Final() && !status.Phase.Final() {
		if mayHaveUnreportedTurns(status) {
			status.Usage.Spending = money.OfRun(status.Usage).AtLeast().Spending()
		}
		d.state.Message += snapshotNote(status.Outputs)
	}
	if d.release != nil {
		status.AgentID, status.NextAttemptTime = "", &metav1.Time{Time: now.Add(d.release.pause)}
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAgentWaiting)
		meta.RemoveStatusCondition(&status.Conditions, v1alpha1.ConditionAgentLeft)
		if d.release.lost {
			status.Restarts++
		}
		if node := d.release.failedNode; node != "" {
			status.FailedNodes = append(status.FailedNodes[max(len(status.FailedNodes)+1-maxFailedNodes, 0):], node)
		}
	}
	runstatus.Set(run, d.state, now)
	if d.cancelRequested {
		runstatus.SetCondition(run, v1alpha1.ConditionCancelRequested, metav1.ConditionTrue, v1alpha1.ReasonCancelling, "spec.cancel is set.", now)
	}
}

// log writes the decision to the debug log. It leaves out the state's message, which may quote a call's arguments.
func (d decision) log(ctx context.Context, run *v1alpha1.AgentRun) {
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Decided the run's state", "previousPhase", run.Status.Phase, "phase", d.state.Phase, "reason", d.state.Reason,
			"stuck", d.state.Stuck, "podName", run.Status.PodName, "releasePod", d.release != nil, "deletePod", d.deletePod,
			"deleteRun", d.deleteRun, "pendingApproval", d.pendingApproval, "requeueAfter", d.requeueAfter.String())
	}
}

// mayHaveUnreportedTurns reports whether one of the run's agents may have died before it reported all its usage.
func mayHaveUnreportedTurns(status *v1alpha1.AgentRunStatus) bool {
	return (status.AgentID != "" || status.Restarts > 0) && !meta.IsStatusConditionTrue(status.Conditions, v1alpha1.ConditionAgentLeft)
}

// requeueWithin lowers the decision's requeueAfter to limit.
func (d decision) requeueWithin(limit time.Duration) decision {
	if d.requeueAfter == 0 || limit < d.requeueAfter {
		d.requeueAfter = limit
	}
	return d
}

func withState(phase v1alpha1.RunPhase, reason, message string) decision {
	return decision{state: runstatus.State{Phase: phase, Reason: reason, Message: message}}
}

func stuck(phase v1alpha1.RunPhase, t *problem) decision {
	return decision{state: runstatus.State{Phase: phase, Reason: t.reason, Message: t.message, Stuck: true}}
}

// stuckAfter is the decision for a wait that is normal until a deadline, such as for a new node. The run shows the
// problem at once, but counts as stuck only from the deadline.
func stuckAfter(deadline time.Time, phase v1alpha1.RunPhase, t *problem, now time.Time) decision {
	next := withState(phase, t.reason, t.message)
	next.requeueAfter, next.state.Stuck = until(deadline, now)
	return next
}

func failed(t *problem) decision { return withState(v1alpha1.RunFailed, t.reason, t.message) }

func cancelled(message string) decision {
	next := withState(v1alpha1.RunCancelled, v1alpha1.ReasonCancelled, message)
	next.deletePod = true
	return next
}

// stuckAndPoll is the decision for a problem whose end no watch reports. It polls less often as the run gets older.
func stuckAndPoll(run *v1alpha1.AgentRun, t *problem, now time.Time) decision {
	return stuck(v1alpha1.RunPending, t).requeueWithin(min(max(now.Sub(run.CreationTimestamp.Time)/4, time.Second), 30*time.Second))
}

// until returns the time left before a deadline, and whether the deadline has passed.
func until(deadline, now time.Time) (left time.Duration, over bool) {
	left = max(deadline.Sub(now), 0)
	return left, left == 0
}
