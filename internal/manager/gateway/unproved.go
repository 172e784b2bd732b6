package gateway

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// dismissIfUnproved turns away an agent whose sandbox does not work, if its pod came to a node that had not been proved.
// The run has then not started, and the controller moves it once the node's proof has ended.
func (g *gateway) dismissIfUnproved(ctx context.Context, who caller) error {
	pod, node := &corev1.Pod{}, &corev1.Node{}
	if err := g.APIReader.Get(ctx, client.ObjectKey{Namespace: who.pod.namespace, Name: who.pod.name}, pod); err != nil {
		return fmt.Errorf("reading the pod: %w", err)
	}
	if pod.Spec.NodeName == "" {
		return nil
	}
	if err := g.APIReader.Get(ctx, client.ObjectKey{Name: pod.Spec.NodeName}, node); err != nil {
		return fmt.Errorf("reading the pod's node: %w", err)
	}
	if podspec.OnUnprovedNode(pod, node) {
		return gatewayrpc.Errorf(gatewayrpc.StatusDismissed, "the sandbox does not work in this pod, and had not been proved on its node")
	}
	return nil
}
