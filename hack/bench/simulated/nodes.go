// Package simulated stands in for more nodes than one machine holds. The API server, the scheduler and the manager
// are real. The kubelets start no containers, and in place of each agent a goroutine speaks the gateway's protocol.
package simulated

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const (
	// label is also the taint that keeps other pods away.
	label       = "simulated"
	nodeCount   = 20
	podsPerNode = "600"
	heartbeat   = 10 * time.Second
)

// Placement puts a run's pod on the simulated nodes.
func Placement() *v1alpha1.PodSettings {
	return &v1alpha1.PodSettings{
		NodeSelector: map[string]string{label: "true"},
		Tolerations:  []corev1.Toleration{{Key: label, Operator: corev1.TolerationOpExists}},
	}
}

// RemoveNodes removes all simulated nodes, including those that a killed benchmark left.
func RemoveNodes(ctx context.Context, api kubernetes.Interface) error {
	return api.CoreV1().Nodes().DeleteCollection(ctx, metav1.DeleteOptions{}, metav1.ListOptions{LabelSelector: label})
}

// AddNodes registers nodes with the real node's labels and annotations, and keeps them ready until ctx ends.
func AddNodes(ctx context.Context, api kubernetes.Interface) error {
	if err := RemoveNodes(ctx, api); err != nil {
		return err
	}
	proved, err := api.CoreV1().Nodes().Get(ctx, "gatehouse", metav1.GetOptions{})
	if err != nil {
		return err
	}
	room := corev1.ResourceList{
		corev1.ResourcePods: resource.MustParse(podsPerNode), corev1.ResourceCPU: resource.MustParse("1000"),
		corev1.ResourceMemory: resource.MustParse("1Ti"), corev1.ResourceEphemeralStorage: resource.MustParse("1Ti"),
	}
	for i := range nodeCount {
		node := proved.DeepCopy()
		node.ObjectMeta = metav1.ObjectMeta{Name: fmt.Sprint("simulated-", i), Labels: node.Labels, Annotations: node.Annotations}
		node.Labels[label], node.Labels[corev1.LabelHostname] = "true", node.Name
		node.Spec = corev1.NodeSpec{Taints: []corev1.Taint{{Key: label, Effect: corev1.TaintEffectNoSchedule}}}
		node.Status.Capacity, node.Status.Allocatable, node.Status.Addresses = room, room, nil
		if node, err = api.CoreV1().Nodes().Create(ctx, node, metav1.CreateOptions{}); err != nil {
			return fmt.Errorf("registering a node: %w", err)
		}
		go keepReady(ctx, api, node)
	}
	return nil
}

// keepReady renews a node's Lease. Like a kubelet, it ignores a failed renewal and tries again later.
func keepReady(ctx context.Context, api kubernetes.Interface, node *corev1.Node) {
	lease := &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{
		Name: node.Name, OwnerReferences: []metav1.OwnerReference{{APIVersion: "v1", Kind: "Node", Name: node.Name, UID: node.UID}},
	}}
	leases := api.CoordinationV1().Leases(corev1.NamespaceNodeLease)
	for ; ctx.Err() == nil; time.Sleep(heartbeat) {
		lease.Spec.RenewTime = new(metav1.NowMicro())
		if renewed, err := leases.Update(ctx, lease, metav1.UpdateOptions{}); err == nil {
			lease = renewed
			continue
		}
		if current, err := leases.Get(ctx, lease.Name, metav1.GetOptions{}); err == nil {
			lease.ResourceVersion, lease.UID = current.ResourceVersion, current.UID
		}
	}
}
