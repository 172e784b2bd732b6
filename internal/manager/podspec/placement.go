package podspec

import (
	corev1 "k8s.io/api/core/v1"

	"gatehouse.dev/gatehouse/internal/resource/nodes"
)

// SandboxAnnotation holds the nodes.Sandbox that a run's pod was built for.
const SandboxAnnotation = "gatehouse.dev/sandbox"

// noProofsAnnotation marks a pod for nodes that are never proved.
const noProofsAnnotation = "gatehouse.dev/no-node-proofs"

// SandboxOf returns the sandbox that a run's pod was built for. It is empty for a pod of 0.1.0.
func SandboxOf(pod *corev1.Pod) nodes.Sandbox {
	return nodes.Sandbox(pod.Annotations[SandboxAnnotation])
}

// OnUnprovedNode reports whether a pod was created before its node had passed the proof of the pod's sandbox. If such a
// pod fails to start, that is not held against its run. node may be nil.
func OnUnprovedNode(pod *corev1.Pod, node *corev1.Node) bool {
	sandbox := SandboxOf(pod)
	if node == nil || sandbox == "" || pod.Annotations[noProofsAnnotation] != "" {
		return false
	}
	return !sandbox.ProvedBy(node, pod.CreationTimestamp.Time)
}

// place keeps a pod off the nodes where its sandbox has failed. Without proofs no node has such a label, and GKE
// Autopilot refuses an affinity that names one.
func (c Config) place(pod *corev1.Pod, sandbox nodes.Sandbox) {
	if c.LandlockOnly {
		pod.Annotations[noProofsAnnotation] = "true"
		return
	}
	pod.Spec.Affinity = avoidFailedNodes(sandbox)
}

// avoidFailedNodes uses DoesNotExist. For NotIn, Karpenter would give a new node the label, with a random value.
func avoidFailedNodes(sandbox nodes.Sandbox) *corev1.Affinity {
	return &corev1.Affinity{NodeAffinity: &corev1.NodeAffinity{
		RequiredDuringSchedulingIgnoredDuringExecution: &corev1.NodeSelector{NodeSelectorTerms: []corev1.NodeSelectorTerm{{
			MatchExpressions: []corev1.NodeSelectorRequirement{{Key: sandbox.AvoidLabel(), Operator: corev1.NodeSelectorOpDoesNotExist}},
		}}},
	}}
}
