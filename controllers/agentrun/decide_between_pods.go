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
	// maxStartupRestarts bounds the restarts of a run without persistence, which has them only before it starts.
	maxStartupRestarts = 2
	maxBackoff         = 2 * time.Minute
	// fencingDelay outlasts the lease of an agent that may still be alive, also one from a gateway that lags.
	fencingDelay = gatewayrpc.Lease + gatewayrpc.LongPoll
)

// suspended gives way to cancel, since it takes a pod to store the outputs.
func suspended(run *v1alpha1.AgentRun) bool { return run.Spec.Suspend && !run.Spec.Cancel }

// releasePod parts from a pod that is not needed now.
func releasePod(run *v1alpha1.AgentRun, seen observed) decision {
	next, idle := decideIdle(run, seen)
	if !idle {
		next.state = starting
	}
	next.release = &podRelease{}
	return next
}

// replacePod parts from a pod that was lost. Unless the kubelet or the agent itself has said that the
// agent has stopped, it may live on.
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
	next := withState(v1alpha1.RunPending, v1alpha1.ReasonRestarting, fmt.Sprintf("The pod %s is being replaced. %s", run.Status.PodName, failure.message))
	next.release = &podRelease{lost: true, pause: pause}
	return next
}

// decideBetweenPods creates a pod when the run needs one, but never while the last one exists: only its
// kubelet, or whoever removes its node, can say that its processes are gone.
func decideBetweenPods(run *v1alpha1.AgentRun, seen observed, now time.Time) decision {
	next, idle := decideIdle(run, seen)
	if !idle {
		next = decideNextPod(run, seen, now)
	}
	next.deletePod = seen.pod != nil
	return next
}

// decideIdle returns the step of a run that wants no pod.
func decideIdle(run *v1alpha1.AgentRun, seen observed) (decision, bool) {
	switch {
	case suspended(run):
		return withState(v1alpha1.RunSuspended, v1alpha1.ReasonSuspended, "The run is suspended, and has no pod."), true
	case seen.approval != nil && !run.Spec.Cancel:
		return withState(v1alpha1.RunAwaitingApproval, v1alpha1.ReasonParked, approvalMessage(seen.approval)), true
	}
	return decision{}, false
}

func decideNextPod(run *v1alpha1.AgentRun, seen observed, now time.Time) decision {
	waiting := decision{state: starting}
	if shown := runstatus.Of(run); shown.Reason == v1alpha1.ReasonRestarting {
		waiting.state = shown // it has the cause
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
	case pause > 0:
		return waiting.requeueWithin(pause)
	case seen.policyProblem != nil:
		return stuck(v1alpha1.RunPending, seen.policyProblem)
	default:
		return decision{createPod: true}
	}
}

// creationRefused is the step for a run whose pod or claim could not be created. No attempt is used.
func creationRefused(run *v1alpha1.AgentRun, reason, what string, err error, now time.Time) decision {
	if strings.Contains(err.Error(), " quota: ") {
		reason = v1alpha1.ReasonQuotaExceeded
	}
	return stuckAndPoll(run, &problem{reason, fmt.Sprintf("The %s cannot be created: %v", what, err)}, now)
}
