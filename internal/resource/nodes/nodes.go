// Package nodes defines and reads the record on each Node that says which sandboxes work there. The record holds
// proofs: the results of pods that tested a sandbox on the node. From those, the package chooses a run's sandbox.
package nodes

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
)

// Ready reports whether a node's kubelet can start pods.
func Ready(node *corev1.Node) bool {
	return slices.ContainsFunc(node.Status.Conditions, func(c corev1.NodeCondition) bool {
		return c.Type == corev1.NodeReady && c.Status == corev1.ConditionTrue
	})
}

// Trim is a cache transform that keeps only the fields of a Node that Gatehouse reads.
func Trim(object any) (any, error) {
	node, ok := object.(*corev1.Node)
	if !ok {
		return object, nil
	}
	kept := &corev1.Node{}
	kept.Name, kept.UID, kept.ResourceVersion, kept.Labels = node.Name, node.UID, node.ResourceVersion, node.Labels
	if record, has := node.Annotations[Annotation]; has {
		kept.Annotations = map[string]string{Annotation: record}
	}
	kept.Spec.Taints, kept.Spec.Unschedulable = node.Spec.Taints, node.Spec.Unschedulable
	kept.Status.NodeInfo.BootID = node.Status.NodeInfo.BootID
	if Ready(node) {
		kept.Status.Conditions = []corev1.NodeCondition{{Type: corev1.NodeReady, Status: corev1.ConditionTrue}}
	}
	return kept, nil
}
