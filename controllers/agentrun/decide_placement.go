package agentrun

import (
	"fmt"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

const (
	// newNodeGrace is how long a pod may wait for a node to be added and prepared before its run counts as stuck.
	newNodeGrace = 10 * time.Minute
	// maxFailedNodes is how many failed nodes a run leaves before it slows down. An autoscaler may add one for each pod.
	maxFailedNodes = 5
)

// misplaced reports whether a pod that has done no work should give way to a new one, because of what the nodes' proofs
// have shown since it was created.
func misplaced(seen observed) bool {
	built := podspec.SandboxOf(seen.pod)
	if seen.pod.Spec.NodeName != "" {
		return seen.node != nil && built.Avoids(seen.node)
	}
	ruledOut := seen.policyProblem != nil && seen.policyProblem.reason == v1alpha1.ReasonSandboxUnavailable
	return ruledOut || seen.sandbox != "" && seen.sandbox != built
}

// movePod releases a misplaced pod, and records the node that it leaves.
func movePod(run *v1alpha1.AgentRun, seen observed) decision {
	next := releasePod(run, seen)
	next.release.failedNode = seen.pod.Spec.NodeName
	if next.release.failedNode != "" && len(run.Status.FailedNodes)+1 >= maxFailedNodes {
		next.release.pause = newNodeGrace
	}
	return next
}

func tooManyFailedNodes(run *v1alpha1.AgentRun) *problem {
	return &problem{v1alpha1.ReasonSandboxUnavailable, fmt.Sprintf(
		"The run's sandbox failed on each node that its pods came to: %s. Mend them, as kubectl gatehouse doctor advises, "+
			"or select other nodes. The run tries again at status.nextAttemptTime.", strings.Join(run.Status.FailedNodes, ", "))}
}

// failedAheadOfProof reports whether a pod failed on a node that had not been proved, so that the node may be to blame.
func failedAheadOfProof(seen observed, failure *problem) bool {
	if failure == nil || seen.pod == nil || seen.pod.DeletionTimestamp != nil {
		return false
	}
	// A kubelet without AppArmor refuses the pod, which then looks like an eviction.
	return (failure.reason == v1alpha1.ReasonPodFailed || seen.pod.Status.Reason == "AppArmor") && podspec.OnUnprovedNode(seen.pod, seen.node)
}

// proofOfNode returns the proof of the pod's sandbox on the pod's node.
func proofOfNode(seen observed) nodes.Proof {
	record := nodes.Read(seen.node)
	return *record.Proof(podspec.SandboxOf(seen.pod))
}

// awaitProof is the decision for a pod that cannot go on before its node has been prepared and proved.
func awaitProof(seen observed, now time.Time) decision {
	message := fmt.Sprintf("The pod came to node %s before its sandbox was proved there. %s", seen.node.Name, proofOfNode(seen).Message)
	since := podCondition(seen.pod, corev1.PodScheduled).LastTransitionTime.Time
	if since.IsZero() {
		since = seen.pod.CreationTimestamp.Time
	}
	return stuckAfter(since.Add(newNodeGrace), v1alpha1.RunPending, &problem{v1alpha1.ReasonNodeNotProved, strings.TrimSpace(message)}, now)
}

// decideUnstarted is the decision for a pod that something keeps from starting. It returns false if nothing does.
func decideUnstarted(seen observed, now time.Time) (decision, bool) {
	cause := startupProblem(seen.pod)
	switch {
	case cause == nil:
		return decision{}, false
	case cause.reason == v1alpha1.ReasonUnschedulable && !lacksClaim(cause):
		since := podCondition(seen.pod, corev1.PodScheduled).LastTransitionTime
		return stuckAfter(since.Add(newNodeGrace), v1alpha1.RunPending, cause, now), true
	case cause.reason == v1alpha1.ReasonSandboxUnavailable && podspec.OnUnprovedNode(seen.pod, seen.node):
		// The kubelet tries again, so the pod starts once the profile is there.
		return awaitProof(seen, now), true
	default:
		return stuck(v1alpha1.RunPending, cause), true
	}
}

// lacksClaim reports whether the scheduler misses a claim, which no new node would mend.
func lacksClaim(cause *problem) bool {
	return strings.Contains(cause.message, `persistentvolumeclaim "`) && strings.Contains(cause.message, `" not found`)
}
