package auditlog

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
)

// Watcher logs deletions, which leave no status to write, and the changes of batches, which only the leader makes.
type Watcher struct {
	Log       Log
	Informers cache.Informers
	// Guardrails is false if another manager logs the ClusterToolPolicies.
	Guardrails bool
}

// Start watches until ctx ends. The manager calls it on the leader.
func (w Watcher) Start(ctx context.Context) error {
	kinds := []client.Object{&v1alpha1.AgentRun{}, &v1alpha1.AgentBatch{}, policystore.ToolPolicy()}
	if w.Guardrails {
		kinds = append(kinds, policystore.ClusterToolPolicy())
	}
	for _, kind := range kinds {
		informer, err := w.Informers.GetInformer(ctx, kind, cache.BlockUntilSynced(false))
		if err == nil {
			_, err = informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{UpdateFunc: w.updated, DeleteFunc: w.deleted})
		}
		if err != nil && ctx.Err() == nil {
			return fmt.Errorf("watching for the audit log: %w", err)
		}
	}
	<-ctx.Done()
	return nil
}

func (w Watcher) updated(old, current any) {
	if old.(client.Object).GetUID() != current.(client.Object).GetUID() { // it was replaced while the watch was broken
		w.deleted(old)
		return
	}
	before, isBatch := old.(*v1alpha1.AgentBatch)
	if !isBatch {
		return
	}
	after := current.(*v1alpha1.AgentBatch)
	if before.Status.StartTime == nil && after.Status.StartTime != nil {
		w.Log.write("batch.started", after, "creator", creator(after), "items", after.Status.Total)
	}
	if !before.Status.Phase.Final() && after.Status.Phase.Final() {
		w.Log.ended("batch", after, after.Spec.Cancel, "phase", string(after.Status.Phase))
	}
}

func (w Watcher) deleted(object any) {
	if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
		object = missed.Obj
	}
	switch object := object.(type) {
	case *v1alpha1.AgentRun:
		if !object.Status.Phase.Final() {
			w.Log.ended("run", object, object.Spec.Cancel, "phase", "Deleted")
		}
	case *v1alpha1.AgentBatch:
		if !object.Status.Phase.Final() {
			w.Log.ended("batch", object, object.Spec.Cancel, "phase", "Deleted")
		}
	case *unstructured.Unstructured:
		w.Log.write("policy.deleted", object, "kind", object.GetKind(), "generation", object.GetGeneration())
	}
}
