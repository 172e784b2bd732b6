package notifier

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

// isRouted reports whether an event goes to the receiver. A question needs only the present route, as it still waits. Any
// other event also needs the route of the time when it happened, so that a new or wider route brings no old news.
func (n *notifier) isRouted(ctx context.Context, object client.Object, event notify.Event, at time.Time) bool {
	if event == notify.ApprovalPending {
		return n.selects(ctx, n.Route, object)
	}
	then := n.history.routeAt(n.Name, at)
	if !then.Covers(event, object.GetNamespace()) {
		return false
	}
	// A receiver that got a question gets its answer, even if the run and its labels are gone.
	return n.isRecorded(object, notify.ApprovalPending) || n.selects(ctx, then, object) && n.selects(ctx, n.Route, object)
}

func (n *notifier) selects(ctx context.Context, route notify.Route, object client.Object) bool {
	if route.Selector == "" {
		return true
	}
	set, known := n.labelsOf(ctx, object)
	return known && route.Selects(set)
}

// labelsOf returns the labels by which an object is routed. They are those of its run, its batch and its schedule, and the
// nearest wins. The labels of an Approval whose run is gone are not known.
func (n *notifier) labelsOf(ctx context.Context, object client.Object) (set labels.Set, known bool) {
	switch o := object.(type) {
	case *v1alpha1.Approval:
		run, request := &v1alpha1.AgentRun{}, &o.Spec.Request
		if !n.find(ctx, client.ObjectKey{Namespace: o.Namespace, Name: request.Run}, run) || run.UID != request.RunUID {
			return nil, false
		}
		return n.labelsOf(ctx, run)
	case *v1alpha1.AgentBatch:
		set = o.RunTemplate().Metadata.Labels
	}
	if owner := n.ownerOf(ctx, object); owner != nil {
		inherited, _ := n.labelsOf(ctx, owner)
		set = labels.Merge(inherited, set)
	}
	return labels.Merge(set, object.GetLabels()), true
}

// ownerOf returns the batch or the schedule that created an object, or nil. It follows owner references only upwards,
// because users can write a cycle of them.
func (n *notifier) ownerOf(ctx context.Context, object client.Object) client.Object {
	ref := metav1.GetControllerOfNoCopy(object)
	_, isRun := object.(*v1alpha1.AgentRun)
	_, isBatch := object.(*v1alpha1.AgentBatch)
	var owner client.Object
	switch {
	case ref != nil && ref.Kind == v1alpha1.AgentBatchKind && isRun:
		owner = &v1alpha1.AgentBatch{}
	case ref != nil && ref.Kind == v1alpha1.AgentScheduleKind && (isRun || isBatch):
		owner = &v1alpha1.AgentSchedule{}
	default:
		return nil
	}
	if !n.find(ctx, client.ObjectKey{Namespace: object.GetNamespace(), Name: ref.Name}, owner) || owner.GetUID() != ref.UID {
		return nil
	}
	return owner
}

// find reads an object from the cache, which fails only if the object is gone or the manager is stopping.
func (n *notifier) find(ctx context.Context, name client.ObjectKey, into client.Object) bool {
	return n.client.Get(ctx, name, into, client.UnsafeDisableDeepCopy) == nil
}
