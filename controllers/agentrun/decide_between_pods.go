package agentrun

import (
	"fmt"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

const (
	// maxStartupRestarts limits the restarts of a run without persistence. Such a run restarts only before its agent
	// has started.
	maxStartupRestarts = 2
	maxBackoff         = 2 * time.Minute
	// fencingDelay is longer than any lease that a replaced agent may still hold, even one granted from a stale cache.
	fencingDelay = gatewayrpc.Lease + gatewayrpc.LongPoll
)

// suspended is false for a cancelled run, because a cancelled run needs a pod to store its outputs.
func suspended(run *v1alpha1.AgentRun) bool { return run.Spec.Suspend && !run.Spec.Cancel }

// releasePod detaches a run from a pod that it does not need now. That does not count as a restart.
func releasePod(run *v1alpha1.AgentRun, seen observed) decision {
	next, idle := decideIdle(run, seen)
	if !idle {
		next.state = starting
	}
	next.release = &podRelease{}
	return next
}

// replacePod detaches a run from a lost pod, or fails the run if it has no restarts left. mayBeRunning is true unless
// the kubelet or the agent has confirmed that the agent stopped.
func replacePod(run *v1alpha1.AgentRun, failure *problem, mayBeRunning bool) decision {
	allowed := int32(maxStartupRestarts)
	if p := run.Spec.Persistence; p != nil {
		allowed = *p.WithDefaults().MaxRestarts
	}
	switch restarts := run.Status.Restarts; {
	case restarts >= allowed && run.Spec.Persistence != nil:
		return failed(&problem{failure.reason, fmt.Sprintf("The run has used its %d spec.persistence.maxRestarts; its files are on the claim %s. %s",
			allowed, run.Status.ClaimName, failure.message)})
	case restarts >= allowed:
		return failed(failure)
	}
	pause := min((1<<min(run.Status.Restarts, 10)-1)*time.Second, maxBackoff)
	if mayBeRunning {
		pause = max(pause, fencingDelay)
	}
	next := restarting(run, failure)
	next.release = &podRelease{lost: true, pause: pause}
	return next
}

func restarting(run *v1alpha1.AgentRun, failure *problem) decision {
	return withState(v1alpha1.RunPending, v1alpha1.ReasonRestarting, fmt.Sprintf("The pod %s is being replaced. %s", run.Status.PodName, failure.message))
}

// decideBetweenPods creates a pod when the run needs one, but never while the previous pod exists. Only the removal of
// that pod proves that its processes have ended.
func decideBetweenPods(run *v1alpha1.AgentRun, seen observed, now time.Time) decision {
	next, idle := decideIdle(run, seen)
	if !idle {
		next = decideNextPod(run, seen, now)
	}
	next.deletePod = seen.pod != nil
	return next
}

// decideIdle returns the decision for a suspended, parked or held run, which needs no pod. It returns false for other runs.
func decideIdle(run *v1alpha1.AgentRun, seen observed) (decision, bool) {
	switch {
	case suspended(run):
		return withState(v1alpha1.RunSuspended, v1alpha1.ReasonSuspended, "The run is suspended, and has no pod."), true
	case seen.approval != nil && !run.Spec.Cancel:
		return withState(v1alpha1.RunAwaitingApproval, v1alpha1.ReasonParked, approvalMessage(seen.approval)), true
	case seen.heldByBatch:
		return withState(v1alpha1.RunPending, v1alpha1.ReasonBatchBusy, batchBusyMessage), true
	}
	return decision{}, false
}

func decideNextPod(run *v1alpha1.AgentRun, seen observed, now time.Time) decision {
	waiting := decision{state: starting}
	if shown := runstatus.Of(run); shown.Reason == v1alpha1.ReasonRestarting {
		waiting.state = shown // keep the message that explains the restart
	}
	var pause time.Duration
	if earliest := run.Status.NextAttemptTime; earliest != nil {
		pause, _ = until(earliest.Time, now)
	}
	switch {
	case v1alpha1.Restored(run):
		return stuck(v1alpha1.RunPending, &problem{v1alpha1.ReasonRestored, fmt.Sprintf(
			"This is a copy, as from a backup, of a run that may have done its work. To run it: kubectl annotate agentrun %s %s-",
			run.Name, v1alpha1.AdmittedAnnotation)})
	case seen.pod != nil && seen.pod.DeletionTimestamp == nil:
		return waiting
	case seen.pod != nil:
		if left, over := until(seen.pod.DeletionTimestamp.Add(exitGrace), now); !over {
			return waiting.requeueWithin(left)
		}
		return stuck(v1alpha1.RunPending, &problem{v1alpha1.ReasonNodeUnreachable, fmt.Sprintf(
			"The pod %s does not go away, and may still be running. The run goes on once its node %s is back, deleted, or tainted as out of service.",
			seen.pod.Name, seen.pod.Spec.NodeName)})
	case pause > 0 && len(run.Status.FailedNodes) >= maxFailedNodes:
		return stuck(v1alpha1.RunPending, tooManyFailedNodes(run)).requeueWithin(pause)
	case pause > 0:
		return waiting.requeueWithin(pause)
	case seen.policyProblem != nil:
		return stuck(v1alpha1.RunPending, seen.policyProblem)
	default:
		return decision{createPod: true}
	}
}

// creationRefused is the decision for a run whose pod or claim could not be created. That does not count as a restart.
func creationRefused(run *v1alpha1.AgentRun, reason, what string, err error, now time.Time) decision {
	if strings.Contains(err.Error(), " quota: ") {
		reason = v1alpha1.ReasonQuotaExceeded
	}
	return stuckAndPoll(run, &problem{reason, fmt.Sprintf("The %s cannot be created: %v", what, err)}, now)
}
