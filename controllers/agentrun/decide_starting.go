package agentrun

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// contactGrace is how long a running agent has to make first contact before the run counts as stuck.
const contactGrace = 15 * time.Second

var starting = runstatus.State{Phase: v1alpha1.RunPending, Reason: v1alpha1.ReasonPodStarting, Message: "The pod is starting."}

// decideStarting decides for a run whose agent has not yet contacted the gateway. The pod has done no work, so it is
// safe to release or replace.
func decideStarting(run *v1alpha1.AgentRun, seen observed, now time.Time) decision {
	failure := podFailure(seen)
	early := failedAheadOfProof(seen, failure)
	switch {
	case suspended(run), seen.heldByBatch && seen.approval == nil:
		return releasePod(run, seen)
	case (failure == nil || early) && misplaced(seen):
		return movePod(run, seen)
	case failure == nil && needsStoreOnlyPod(run, seen.pod), early && proofOfNode(seen).Outcome == nodes.Passed:
		return releasePod(run, seen)
	case early:
		// A new pod could come to the same node, and fail in the same way.
		return awaitProof(seen, now)
	case failure == nil:
		return awaitStart(seen, now)
	case seen.disruption().preempted():
		// Like the wait in a queue, giving way to other work uses no restart.
		next := restarting(run, failure)
		next.release = &podRelease{}
		return next
	case failure.reason == v1alpha1.ReasonPodLost, run.Spec.Persistence != nil:
		return replacePod(run, failure, false)
	default:
		return failed(failure)
	}
}

// needsStoreOnlyPod reports whether a cancelled run has a regular pod that has not started. That pod may be waiting for
// a Secret or a ConfigMap that is not needed to store the outputs.
func needsStoreOnlyPod(run *v1alpha1.AgentRun, pod *corev1.Pod) bool {
	_, running := runningSince(pod)
	return run.Spec.Cancel && !running && pod.Annotations[podspec.StoreOnlyAnnotation] == ""
}

// gated is the decision for a pod that has a scheduling gate. Kueue gives its reasons only on the pod's Workload, which
// the manager has no right to read.
func gated(pod *corev1.Pod) decision {
	gate := pod.Spec.SchedulingGates[0].Name
	message := fmt.Sprintf("The pod waits at the scheduling gate %s.", gate)
	if strings.HasPrefix(gate, "kueue.x-k8s.io/") {
		message += fmt.Sprintf(" Kueue says why in: kubectl -n %s describe workloads.kueue.x-k8s.io -l kueue.x-k8s.io/job-uid=%s", pod.Namespace, pod.UID)
	}
	return withState(v1alpha1.RunPending, v1alpha1.ReasonSchedulingGated, message)
}

func awaitStart(seen observed, now time.Time) decision {
	pod := seen.pod
	if len(pod.Spec.SchedulingGates) > 0 {
		return gated(pod)
	}
	if next, held := decideUnstarted(seen, now); held {
		return next
	}
	since, running := runningSince(pod)
	if !running {
		return decision{state: starting}
	}
	if wait, over := until(since.Add(contactGrace), now); !over {
		return decision{state: starting, requeueAfter: wait}
	}
	return stuck(v1alpha1.RunPending, &problem{v1alpha1.ReasonGatewayUnreachable, fmt.Sprintf(
		"The agent has not reached the manager; check DNS and NetworkPolicies, and see kubectl logs %s.", pod.Name)})
}
