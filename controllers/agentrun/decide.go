package agentrun

import (
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

const (
	// exitGrace is how long an agent has to end a cancelled run, and how long a pod has to exit after its run has
	// ended.
	exitGrace = 30 * time.Second
	// collectGrace replaces exitGrace for a cancelled run that may need a new pod, or an upload, to store its outputs.
	collectGrace = 5 * time.Minute

	batchBusyMessage = "The run waits for its turn: as many runs of its batch are at work as spec.parallelism allows."
)

// decide says what to do about a run, given what the cluster holds for it.
func decide(run *v1alpha1.AgentRun, seen observed, now time.Time) decision {
	if run.Status.Phase.Final() {
		return decideFinished(run, seen, now)
	}
	if run.Spec.Cancel && run.Status.StartTime == nil {
		return cancelled("The run was cancelled before it started.")
	}
	var next decision
	switch {
	case runstatus.BetweenPods(run):
		next = decideBetweenPods(run, seen, now)
	case run.Status.AgentID == "":
		next = decideStarting(run, seen, now)
	default:
		next = decideRunning(run, seen, now)
	}
	if seen.approval != nil {
		next.pendingApproval = seen.approval.Name
	}
	if run.Spec.Cancel {
		return awaitCancel(run, next, seen, now)
	}
	return next
}

// decideFinished deletes the pod when it has exited or exitGrace has passed, and deletes the run when its TTL has
// passed.
func decideFinished(run *v1alpha1.AgentRun, seen observed, now time.Time) decision {
	next := decision{state: runstatus.Of(run)}
	ended := run.CreationTimestamp.Time
	if run.Status.CompletionTime != nil {
		ended = run.Status.CompletionTime.Time
	}
	switch {
	case seen.pod == nil:
	case podEnded(seen.pod):
		// Keep the pod if not even the journal could be stored: its log is then the only record of the run.
		next.deletePod = run.Status.Outputs.IsFinal() || run.Spec.Persistence != nil || next.state.Reason != v1alpha1.ReasonOutputsNotStored
	default:
		next.requeueAfter, next.deletePod = until(ended.Add(exitGrace), now)
	}
	if ttl := run.Spec.TTLSecondsAfterFinished; ttl != nil {
		var left time.Duration
		left, next.deleteRun = until(ended.Add(time.Duration(*ttl)*time.Second), now)
		next = next.requeueWithin(left)
	}
	return next
}

// decideRunning decides for a run whose agent has contacted the gateway.
func decideRunning(run *v1alpha1.AgentRun, seen observed, now time.Time) decision {
	left := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionAgentLeft)
	persistent := run.Spec.Persistence != nil
	switch {
	case persistent && left != nil && (left.Reason == v1alpha1.ReasonParked || left.Reason == v1alpha1.ReasonSuspended):
		return releasePod(run, seen)
	case agentAlive(seen.pod):
		// A live agent may still be storing outputs, even in a pod that is being evicted or deleted.
	case persistent:
		return replacePod(run, preferAgentReason(podFailure(seen), left), left == nil && !agentExited(seen.pod))
	default:
		return failed(podFailure(seen))
	}

	next := runningState(run, seen)
	if deleted := seen.pod.DeletionTimestamp; deleted != nil {
		// A node that is gone never reports that the agent has exited.
		wait, over := until(deleted.Add(exitGrace), now)
		switch {
		case over && persistent:
			return replacePod(run, podFailure(seen), left == nil)
		case over:
			return failed(podFailure(seen))
		}
		next.requeueAfter = wait
	}
	return next
}

// preferAgentReason returns the reason that the agent reported for leaving, if the kubelet saw only an exit.
func preferAgentReason(failure *problem, left *metav1.Condition) *problem {
	if left != nil && failure.reason == v1alpha1.ReasonPodFailed && left.Reason != failure.reason {
		return &problem{left.Reason, left.Message}
	}
	return failure
}

func runningState(run *v1alpha1.AgentRun, seen observed) decision {
	waiting := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionAgentWaiting)
	paused := waiting != nil && waiting.Reason == v1alpha1.ReasonSuspended
	switch {
	case run.Spec.Cancel:
		return withState(v1alpha1.RunRunning, v1alpha1.ReasonCancelling, "The agent is stopping.")
	case run.Spec.Suspend && paused:
		return withState(v1alpha1.RunSuspended, v1alpha1.ReasonSuspended, "The run is suspended. It keeps its pod, as it has no persistence.")
	case run.Spec.Suspend:
		return withState(v1alpha1.RunRunning, v1alpha1.ReasonSuspending, "The agent stops once the work under way has ended.")
	case seen.policyProblem != nil:
		return stuck(v1alpha1.RunRunning, seen.policyProblem)
	case waiting != nil && !paused:
		return stuck(v1alpha1.RunRunning, &problem{waiting.Reason, waiting.Message})
	case seen.approval != nil:
		return withState(v1alpha1.RunAwaitingApproval, v1alpha1.ReasonAwaitingApproval, approvalMessage(seen.approval))
	case seen.heldByBatch:
		return withState(v1alpha1.RunRunning, v1alpha1.ReasonBatchBusy, batchBusyMessage)
	default:
		return decision{state: runstatus.Working}
	}
}

func approvalMessage(approval *v1alpha1.Approval) string {
	if approval.Spec.Request.Question != nil {
		return "A person must answer the model's question: " + approval.Spec.Request.Summary
	}
	return fmt.Sprintf("A person must decide on %s: %s", approval.Spec.Request.Tool, approval.Spec.Request.Summary)
}

// awaitCancel gives the agent time to store the outputs and end the run. The time counts from this leader's start at
// the earliest, because the agent may have had no gateway to report to before.
func awaitCancel(run *v1alpha1.AgentRun, next decision, seen observed, now time.Time) decision {
	requested, grace := now, exitGrace
	if c := meta.FindStatusCondition(run.Status.Conditions, v1alpha1.ConditionCancelRequested); c != nil {
		requested = c.LastTransitionTime.Time
	}
	if requested.Before(seen.leadingSince) {
		requested = seen.leadingSince
	}
	if run.Spec.Persistence != nil || run.Spec.S3() != nil || seen.defaultStore {
		grace = collectGrace
	}
	wait, over := until(requested.Add(grace), now)
	switch {
	case next.state.Phase.Final():
		return cancelled("The run was cancelled. " + next.state.Message)
	case over && run.Status.Outputs.IsSnapshot():
		return cancelled("The run was cancelled. No agent answered in time.")
	case over:
		return cancelled("The run was cancelled. No agent answered in time, so its outputs were not stored.")
	}
	next.cancelRequested = true
	return next.requeueWithin(wait)
}
