package approval

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

const (
	sendTimeout            = 10 * time.Second
	firstWait, longestWait = time.Second, 5 * time.Minute
	notifierWorkers        = 4
)

// Notifier sends a notification for each pending Approval. It is a controller of its own, so that a slow receiver
// delays nothing else.
type Notifier struct {
	Client  client.Client
	Events  events.EventRecorder
	Webhook notify.Webhook

	backoff workqueue.TypedRateLimiter[ctrl.Request]
}

// SetupWithManager watches for new Approvals. When the leader starts, every existing Approval counts as new.
func (n *Notifier) SetupWithManager(mgr ctrl.Manager) error {
	n.backoff = workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](firstWait, longestWait)
	// A change to an Approval must not cut short the wait before the next attempt.
	replaced := func(e event.UpdateEvent) bool { return e.ObjectOld.GetUID() != e.ObjectNew.GetUID() }
	return ctrl.NewControllerManagedBy(mgr).
		Named("notifier").
		For(&v1alpha1.Approval{}).
		WithEventFilter(predicate.Funcs{UpdateFunc: replaced}).
		WithOptions(controller.Options{MaxConcurrentReconciles: notifierWorkers}).
		Complete(n)
}

// Reconcile makes one delivery attempt for a pending Approval that has not been notified.
func (n *Notifier) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	approval := &v1alpha1.Approval{}
	if err := n.Client.Get(ctx, req.NamespacedName, approval); err != nil || !needsNotification(approval, time.Now()) {
		n.backoff.Forget(req)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	err := n.deliver(ctx, approval)
	if err == nil {
		logr.FromContextOrDiscard(ctx).V(1).Info("Sent the notification of a pending Approval")
		n.backoff.Forget(req)
		return ctrl.Result{}, nil
	}
	if ctx.Err() != nil {
		return ctrl.Result{}, ctx.Err() // the manager is stopping, and the next leader tries again
	}
	wait := n.backoff.When(req)
	if refused, ok := errors.AsType[*notify.RefusedError](err); ok {
		wait = max(wait, refused.RetryAfter)
	}
	ctrl.LoggerFrom(ctx).Error(err, "Could not notify", "retryAfter", wait)
	n.Events.Eventf(approval, nil, corev1.EventTypeWarning, "NotificationFailed", "Notify", "Could not notify, and will try again: %v", err)
	return ctrl.Result{RequeueAfter: wait}, nil
}

func needsNotification(a *v1alpha1.Approval, now time.Time) bool {
	return a.Status.NotifiedAt == nil && a.Phase() == v1alpha1.ApprovalPending &&
		a.DeletionTimestamp == nil && now.Before(a.Spec.Request.ExpiresAt.Time)
}

func (n *Notifier) deliver(ctx context.Context, approval *v1alpha1.Approval) error {
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if err := n.Webhook.Send(sending, approval); err != nil {
		return err
	}
	// The patch needs no optimistic lock: the notification was sent, even if the Approval has been decided since.
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status/notifiedAt","value":%q}]`,
		approval.UID, time.Now().UTC().Format(time.RFC3339))
	if err := n.Client.Status().Patch(ctx, approval, client.RawPatch(types.JSONPatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("recording the delivery: %w", err)
	}
	return nil
}
