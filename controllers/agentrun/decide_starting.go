package agentrun

import (
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// contactGrace is how long a running agent has to make first contact before the run counts as stuck.
const contactGrace = 15 * time.Second

var starting = runstatus.State{Phase: v1alpha1.RunPending, Reason: v1alpha1.ReasonPodStarting, Message: "The pod is starting."}

// decideStarting decides for a run whose agent has not yet contacted the gateway. The pod has done no work, so it is
// safe to release or replace.
func decideStarting(run *v1alpha1.AgentRun, seen observed, now time.Time) decision {
	switch failure := podFailure(seen.pod); {
	case suspended(run), failure == nil && (selectsWrongNodes(seen) || needsStoreOnlyPod(run, seen.pod)):
		return releasePod(run, seen)
	case failure == nil:
		return awaitStart(seen.pod, now)
	case failure.reason == v1alpha1.ReasonPodLost, run.Spec.Persistence != nil:
		return replacePod(run, failure, false)
	default:
		return failed(failure)
	}
}

// selectsWrongNodes reports whether an unscheduled pod was built for a sandbox that the nodes' proofs have since ruled
// out.
func selectsWrongNodes(seen observed) bool {
	ruledOut := seen.policyProblem != nil && seen.policyProblem.reason == v1alpha1.ReasonSandboxUnavailable
	changed := seen.sandbox.Backend != "" && seen.pod.Spec.NodeSelector[v1alpha1.BubblewrapLabel] != seen.sandbox.Needs
	return seen.pod.Spec.NodeName == "" && (ruledOut || changed)
}

// needsStoreOnlyPod reports whether a cancelled run has a regular pod that has not started. That pod may be waiting for
// a Secret or a ConfigMap that is not needed to store the outputs.
func needsStoreOnlyPod(run *v1alpha1.AgentRun, pod *corev1.Pod) bool {
	_, running := runningSince(pod)
	return run.Spec.Cancel && !running && pod.Annotations[podspec.StoreOnlyAnnotation] == ""
}

func awaitStart(pod *corev1.Pod, now time.Time) decision {
	if len(pod.Spec.SchedulingGates) > 0 {
		return decision{state: runstatus.State{
			Phase: v1alpha1.RunPending, Reason: v1alpha1.ReasonSchedulingGated,
			Message: fmt.Sprintf("The pod waits at the scheduling gate %s.", pod.Spec.SchedulingGates[0].Name),
		}}
	}
	if t := startupProblem(pod); t != nil {
		return stuck(v1alpha1.RunPending, t)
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
