package agentrun

import (
	"context"
	"fmt"

	toolscache "k8s.io/client-go/tools/cache"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/record"
)

var queuedBehindRecords = withState(v1alpha1.RunPending, v1alpha1.ReasonQueued,
	"Runs go one at a time, as archives and the records of Approvals fill the chart's archives.budget. "+
		"Delete runs that are no longer needed, raise the budget, or lower audit.retentionDays.")

// runOfApproval goes by the request, as an Approval has no owner.
func runOfApproval(_ context.Context, changed client.Object) []ctrl.Request {
	key := client.ObjectKey{Namespace: changed.GetNamespace(), Name: changed.(*v1alpha1.Approval).Spec.Request.Run}
	return []ctrl.Request{{NamespacedName: key}}
}

// countRecords keeps the queue informed of the records' sizes. It returns once the queue knows of all that exist.
func (r *Reconciler) countRecords(ctx context.Context) error {
	count := func(object any) {
		approval := object.(*v1alpha1.Approval)
		r.slots.SetRecord(approval.UID, record.Size(approval))
	}
	forget := func(object any) {
		if missed, ok := object.(toolscache.DeletedFinalStateUnknown); ok {
			object = missed.Obj
		}
		r.slots.SetRecord(object.(*v1alpha1.Approval).UID, 0)
	}
	informer, err := r.informers.GetInformer(ctx, &v1alpha1.Approval{})
	if err != nil {
		return fmt.Errorf("watching Approvals to count their records: %w", err)
	}
	handler, err := informer.AddEventHandler(toolscache.ResourceEventHandlerFuncs{AddFunc: count, DeleteFunc: forget, UpdateFunc: func(before, after any) {
		if before.(client.Object).GetUID() != after.(client.Object).GetUID() { // it was replaced while the watch was broken
			forget(before)
		}
		count(after)
	}})
	if err != nil {
		return fmt.Errorf("watching Approvals to count their records: %w", err)
	}
	toolscache.WaitForCacheSync(ctx.Done(), handler.HasSynced)
	return nil
}
