package agentbatch

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

const (
	workers = 4
	// debounce delays the reconcile for run events that free no slot, so that several share one reconcile.
	debounce = 250 * time.Millisecond
)

type queue = workqueue.TypedRateLimitingInterface[ctrl.Request]

// SetupWithManager watches batches, their runs and the templates that they wait for.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.AgentBatch{}).
		Watches(&v1alpha1.AgentRun{}, handler.Funcs{CreateFunc: runCreated, UpdateFunc: runChanged, DeleteFunc: r.runDeleted}).
		Watches(&v1alpha1.AgentTemplate{}, handler.EnqueueRequestsFromMapFunc(r.waitingFor)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

func batchOf(run client.Object) (batch ctrl.Request, has bool) {
	owner := metav1.GetControllerOfNoCopy(run)
	if owner == nil || owner.Kind != v1alpha1.AgentBatchKind {
		return batch, false
	}
	return ctrl.Request{NamespacedName: client.ObjectKey{Namespace: run.GetNamespace(), Name: owner.Name}}, true
}

func runCreated(_ context.Context, e event.CreateEvent, q queue) {
	if batch, has := batchOf(e.Object); has {
		q.AddAfter(batch, debounce)
	}
}

func runChanged(_ context.Context, e event.UpdateEvent, q queue) {
	before, run := e.ObjectOld.(*v1alpha1.AgentRun), e.ObjectNew.(*v1alpha1.AgentRun)
	switch batch, has := batchOf(before); {
	case !has:
	case run.Status.Phase.Final() != before.Status.Phase.Final(), run.UID != before.UID:
		q.Add(batch)
	case run.Generation != before.Generation, run.Status.PendingApproval != before.Status.PendingApproval,
		cannotStart(run) != cannotStart(before), runstatus.BetweenPods(run) != runstatus.BetweenPods(before),
		usageOf(run.Status.Usage) != usageOf(before.Status.Usage):
		q.AddAfter(batch, debounce)
	}
}

// runDeleted remembers a deleted run's last status, which its batch may not have counted yet.
func (r *Reconciler) runDeleted(_ context.Context, e event.DeleteEvent, q queue) {
	batch, _ := batchOf(e.Object)
	if m, unfinished := r.states.Load(batch.NamespacedName); unfinished {
		m.(*batchState).deleted.Store(e.Object.GetUID(), e.Object)
		q.Add(batch)
	}
}
