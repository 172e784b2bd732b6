package agentrun

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
)

const workers = 16

// SetupWithManager watches runs and every object that a run depends on.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.informers = mgr.GetCache()
	everyRun := enqueueRuns(func(ctx context.Context, _ client.Object) ([]v1alpha1.AgentRun, error) {
		return objectcache.UnfinishedRuns(ctx, r.Client, "")
	})
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.AgentRun{}).
		Owns(&corev1.Pod{}).
		Watches(&corev1.Pod{}, handler.EnqueueRequestsFromMapFunc(r.disruptions.record)).
		WatchesRawSource(source.Func(r.startQueue)).
		Watches(&v1alpha1.AgentBatch{}, handler.EnqueueRequestsFromMapFunc(r.newlyListed)).
		Watches(&v1alpha1.AgentRequest{}, handler.EnqueueRequestsFromMapFunc(runOfRequest)).
		Watches(&v1alpha1.Approval{}, objectcache.DelayUpdates(handler.EnqueueRequestsFromMapFunc(runOfApproval))).
		Watches(policystore.ToolPolicy(), enqueueRuns(func(ctx context.Context, policy client.Object) ([]v1alpha1.AgentRun, error) {
			return objectcache.RunsUnderPolicy(ctx, r.Client, policy)
		}), builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(policystore.ClusterToolPolicy(), everyRun, builder.WithPredicates(predicate.GenerationChangedPredicate{})).
		Watches(policystore.Namespace(), enqueueRuns(func(ctx context.Context, namespace client.Object) ([]v1alpha1.AgentRun, error) {
			return objectcache.UnfinishedRuns(ctx, r.Client, namespace.GetName())
		}), builder.WithPredicates(predicate.LabelChangedPredicate{})).
		Watches(&corev1.Node{}, enqueueRuns(func(ctx context.Context, _ client.Object) ([]v1alpha1.AgentRun, error) {
			runs, err := objectcache.UnfinishedRuns(ctx, r.Client, "")
			return slices.DeleteFunc(runs, func(run v1alpha1.AgentRun) bool { return run.Status.AgentID != "" }), err
		}), builder.WithPredicates(predicate.Funcs{UpdateFunc: nodeChanged})).
		// The only Secret in the cache is the one with the gateway's certificates.
		Watches(&corev1.Secret{}, everyRun).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

// nodeChanged is false for a heartbeat, as the cache has dropped all that a heartbeat changes.
func nodeChanged(e event.UpdateEvent) bool {
	before, after := *e.ObjectOld.(*corev1.Node), *e.ObjectNew.(*corev1.Node)
	before.ResourceVersion = after.ResourceVersion
	return !equality.Semantic.DeepEqual(before, after)
}

func enqueueRuns(affected func(context.Context, client.Object) ([]v1alpha1.AgentRun, error)) handler.EventHandler {
	return handler.EnqueueRequestsFromMapFunc(func(ctx context.Context, changed client.Object) []ctrl.Request {
		runs, err := affected(ctx, changed)
		if err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Could not find the runs that a change affects")
		}
		requests := make([]ctrl.Request, len(runs))
		for i := range runs {
			requests[i].NamespacedName = client.ObjectKeyFromObject(&runs[i])
		}
		return requests
	})
}
