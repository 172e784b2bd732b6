package approval

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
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
	"gatehouse.dev/gatehouse/internal/manager/eventseries"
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

	backoff  workqueue.TypedRateLimiter[ctrl.Request]
	throttle *notify.Throttle
	// sent maps the key of each notified Approval to its UID, until the Approval is deleted. It prevents a second message
	// while the cache lacks status.notifiedAt, or while that cannot be written.
	sent sync.Map
}

func (n *Notifier) init() {
	n.backoff = workqueue.NewTypedItemExponentialFailureRateLimiter[ctrl.Request](firstWait, longestWait)
	n.throttle = notify.NewThrottle(n.Webhook.Format)
}

// SetupWithManager watches for new Approvals. When the leader starts, every existing Approval counts as new.
func (n *Notifier) SetupWithManager(mgr ctrl.Manager) error {
	n.init()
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
		n.sent.Delete(req.NamespacedName)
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
	wait := n.retryAfter(req, err)
	ctrl.LoggerFrom(ctx).Error(err, "Could not notify", "retryAfter", wait)
	eventseries.ByMessage{Next: n.Events}.Eventf(approval, nil, corev1.EventTypeWarning, "NotificationFailed", "Notify",
		"Could not notify, and will try again: %v", err)
	return ctrl.Result{RequeueAfter: wait}, nil
}

// retryAfter does not back off from a rate limit, or an Approval in a long queue could expire while the receiver is idle.
func (n *Notifier) retryAfter(req ctrl.Request, err error) time.Duration {
	switch refused, ok := errors.AsType[*notify.RefusedError](err); {
	case !ok:
		return n.backoff.When(req)
	case refused.RateLimited:
		return refused.RetryAfter
	default:
		return max(n.backoff.When(req), refused.RetryAfter)
	}
}

func needsNotification(a *v1alpha1.Approval, now time.Time) bool {
	return a.Status.NotifiedAt == nil && a.Phase() == v1alpha1.ApprovalPending &&
		a.DeletionTimestamp == nil && now.Before(a.Spec.Request.ExpiresAt.Time)
}

// deliver sends an Approval's notification, unless a digest has listed it, and records that in its status.
func (n *Notifier) deliver(ctx context.Context, approval *v1alpha1.Approval) error {
	if !n.wasSent(approval) {
		if err := n.throttle.Do(ctx, func() (bool, error) { return n.send(ctx, approval) }); err != nil || !n.wasSent(approval) {
			return err
		}
	}
	// The patch needs no optimistic lock: the notification was sent, even if the Approval has been decided since.
	patch := fmt.Appendf(nil, `[{"op":"test","path":"/metadata/uid","value":%q},{"op":"add","path":"/status/notifiedAt","value":%q}]`,
		approval.UID, time.Now().UTC().Format(time.RFC3339))
	if err := n.Client.Status().Patch(ctx, approval, client.RawPatch(types.JSONPatchType, patch)); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("recording the delivery: %w", err)
	}
	return nil
}

// send reports whether it has tried to send. While it waited for its turn, the Approval may have been decided, or listed
// in a digest.
func (n *Notifier) send(ctx context.Context, approval *v1alpha1.Approval) (tried bool, err error) {
	current := &v1alpha1.Approval{}
	if err := n.Client.Get(ctx, client.ObjectKeyFromObject(approval), current); err != nil || current.UID != approval.UID || !n.isDue(current) {
		return false, client.IgnoreNotFound(err)
	}
	listed, err := n.withBacklog(ctx, approval)
	if err != nil {
		return false, err
	}
	sending, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	if len(listed) == 1 {
		err = n.Webhook.Send(sending, approval)
	} else {
		err = n.Webhook.SendDigest(sending, listed)
	}
	if err != nil {
		return true, err
	}
	for _, a := range listed {
		n.sent.Store(client.ObjectKeyFromObject(a), a.UID)
	}
	return true, nil
}

// withBacklog returns the Approvals that the next message lists. At one Approval a second, the last of a large batch would
// expire before Slack heard of them, so a long backlog goes out in digests, with the first to expire first.
func (n *Notifier) withBacklog(ctx context.Context, approval *v1alpha1.Approval) ([]*v1alpha1.Approval, error) {
	listed := []*v1alpha1.Approval{approval}
	if n.Webhook.Format != notify.Slack {
		return listed, nil
	}
	var all v1alpha1.ApprovalList
	if err := n.Client.List(ctx, &all, client.UnsafeDisableDeepCopy); err != nil {
		return nil, fmt.Errorf("listing the Approvals: %w", err)
	}
	var others []*v1alpha1.Approval
	for i := range all.Items {
		if other := &all.Items[i]; other.UID != approval.UID && n.isDue(other) {
			others = append(others, other)
		}
	}
	if len(others) < notify.MaxDigest {
		return listed, nil
	}
	slices.SortFunc(others, func(a, b *v1alpha1.Approval) int {
		return a.Spec.Request.ExpiresAt.Compare(b.Spec.Request.ExpiresAt.Time)
	})
	return append(listed, others[:notify.MaxDigest-1]...), nil
}

func (n *Notifier) isDue(a *v1alpha1.Approval) bool {
	return needsNotification(a, time.Now()) && !n.wasSent(a)
}

func (n *Notifier) wasSent(a *v1alpha1.Approval) bool {
	uid, _ := n.sent.Load(client.ObjectKeyFromObject(a))
	return uid == a.UID
}
