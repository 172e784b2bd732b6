package objectcache

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// BatchOf returns the name of the batch that controls a run, or "".
func BatchOf(run *v1alpha1.AgentRun) string {
	if owner := metav1.GetControllerOfNoCopy(run); owner != nil && owner.Kind == v1alpha1.AgentBatchKind {
		return owner.Name
	}
	return ""
}

// HeldByBatch reports whether a run may not work now, as its batch does not count it towards parallelism. A cancelled
// run is never held, because it only stores its outputs.
func HeldByBatch(ctx context.Context, cache client.Reader, run *v1alpha1.AgentRun) (bool, error) {
	name := BatchOf(run)
	if name == "" || run.Spec.Cancel {
		return false, nil
	}
	batch := &v1alpha1.AgentBatch{}
	if err := cache.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: name}, batch, client.UnsafeDisableDeepCopy); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the run's batch: %w", err)
	}
	return batch.Holds(run.UID), nil
}
