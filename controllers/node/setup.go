package node

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/sets"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"gatehouse.dev/gatehouse/internal/manager/gateway"
)

const nodeIndex = "spec.nodeName"

var proofLabels = labels.Set{"app.kubernetes.io/name": "gatehouse", "app.kubernetes.io/component": "proof"}

// SetupWithManager watches the nodes and the proofs' pods. The pods get a cache of their own, because the manager's
// cache holds only run pods.
func (r *Reconciler) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	proofs, err := cache.New(mgr.GetConfig(), cache.Options{
		HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper(), NewInformer: gateway.NewInformer,
		DefaultNamespaces: map[string]cache.Config{r.Namespace: {}}, DefaultLabelSelector: proofLabels.AsSelector(),
	})
	if err != nil {
		return fmt.Errorf("making the cache of proofs: %w", err)
	}
	r.proofs, r.busy = proofs, sets.New[string]()
	enqueueNode := handler.TypedEnqueueRequestsFromMapFunc(func(_ context.Context, pod *corev1.Pod) []ctrl.Request {
		return []ctrl.Request{{NamespacedName: client.ObjectKey{Name: pod.Spec.NodeName}}}
	})
	return errors.Join(
		proofs.IndexField(ctx, &corev1.Pod{}, nodeIndex, func(pod client.Object) []string { return []string{pod.(*corev1.Pod).Spec.NodeName} }),
		mgr.Add(proofs),
		ctrl.NewControllerManagedBy(mgr).For(&corev1.Node{}).WatchesRawSource(source.Kind(proofs, &corev1.Pod{}, enqueueNode)).Complete(r),
	)
}
