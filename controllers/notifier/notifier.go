// Package notifier sends the notifications. Each receiver has a controller of its own, so that a slow receiver delays
// nothing else. A delivery is recorded in the status of the object that it tells of, so a new leader sends only what is
// still due.
package notifier

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"k8s.io/client-go/util/workqueue"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/eventseries"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

const (
	sendTimeout            = 10 * time.Second
	firstWait, longestWait = time.Second, 5 * time.Minute
	workers                = 4
	// maxAge is how long a decision or a failure is worth telling of.
	maxAge = 24 * time.Hour
	// rememberSent is how long a sent message stays in the outbox, so that a late watch event cannot add it again.
	rememberSent = 10 * time.Minute
)

// Notifiers holds what the controllers of all receivers share.
type Notifiers struct {
	Client client.Client
	// APIReader reads from the API server, bypassing the cache.
	APIReader client.Reader
	Events    events.EventRecorder
	Receivers []notify.Receiver
	// Lease names the Lease that holds the history of the routes.
	Lease client.ObjectKey
}

// SetupWithManager records the routes, and adds a controller for each receiver.
func (all *Notifiers) SetupWithManager(ctx context.Context, mgr ctrl.Manager) error {
	notifiers, err := all.build(ctx)
	for _, n := range notifiers {
		err = errors.Join(err, n.setupWithManager(mgr))
	}
	return err
}

func (all *Notifiers) build(ctx context.Context) (notifiers []*notifier, err error) {
	routes, err := all.recordRoutes(ctx)
	if err != nil {
		return nil, fmt.Errorf("recording the routes of notifications in the Lease %s: %w", all.Lease, err)
	}
	// Receivers with the same Secret have the same URL, and so share its rate limit.
	throttles := map[[2]string]*notify.Throttle{}
	for _, receiver := range all.Receivers {
		webhook := [2]string{receiver.Webhook.Dir, string(receiver.Webhook.Format)}
		if throttles[webhook] == nil {
			throttles[webhook] = notify.NewThrottle(receiver.Webhook.Format)
		}
		notifiers = append(notifiers, &notifier{
			Receiver: receiver, client: all.Client, events: eventseries.ByMessage{Next: all.Events}, history: routes,
			throttle: throttles[webhook], backoff: workqueue.NewTypedItemExponentialFailureRateLimiter[key](firstWait, longestWait),
		})
	}
	return notifiers, nil
}

// notifier is the controller of one receiver.
type notifier struct {
	notify.Receiver
	client   client.Client
	events   events.EventRecorder
	history  history
	throttle *notify.Throttle
	backoff  workqueue.TypedRateLimiter[key]
	outbox   outbox
}

// setupWithManager watches the kinds that the receiver is told of. When the leader starts, it observes each existing object.
func (n *notifier) setupWithManager(mgr ctrl.Manager) error {
	type queue = workqueue.TypedRateLimitingInterface[key]
	enqueue := func(ctx context.Context, object client.Object, q queue) {
		if k, added := n.observe(ctx, object); added {
			q.Add(k)
		}
	}
	changes := handler.TypedFuncs[client.Object, key]{
		CreateFunc: func(ctx context.Context, e event.CreateEvent, q queue) { enqueue(ctx, e.Object, q) },
		UpdateFunc: func(ctx context.Context, e event.UpdateEvent, q queue) { enqueue(ctx, e.ObjectNew, q) },
	}
	name := strings.TrimSuffix("notifier-"+n.Name, "-")
	log := mgr.GetLogger().WithValues("controller", name)
	b := builder.TypedControllerManagedBy[key](mgr).Named(name).
		WithOptions(controller.TypedOptions[key]{MaxConcurrentReconciles: workers}).
		WithLogConstructor(func(k *key) logr.Logger {
			if k == nil {
				return log
			}
			return log.WithValues("event", k.event, "object", klog.KRef(k.Namespace, k.Name))
		})
	watched := map[string]bool{}
	for _, e := range n.Events {
		object := key{event: e}.object()
		if kind := fmt.Sprintf("%T", object); !watched[kind] {
			watched[kind] = true
			b = b.Watches(object, changes)
		}
	}
	return b.Complete(n)
}

// observe adds the message about an object to the outbox if the receiver is due one. It adds each message once, so that
// a change to the object does not cut short the wait before the next attempt.
func (n *notifier) observe(ctx context.Context, object client.Object) (k key, added bool) {
	happened, at := notify.EventOf(object)
	k = key{NamespacedName: client.ObjectKeyFromObject(object), uid: object.GetUID(), event: happened}
	if !n.Covers(happened, k.Namespace) || n.isRecorded(object, happened) {
		return k, false
	}
	deadline := at.Add(maxAge)
	if happened == notify.ApprovalPending {
		deadline = object.(*v1alpha1.Approval).Spec.Request.ExpiresAt.Time
	}
	if !time.Now().Before(deadline) || !n.isRouted(ctx, object, happened, at) {
		return k, false
	}
	return k, n.outbox.add(entry{key: k, message: notify.NewMessage(object, n.Details), deadline: deadline})
}

// Reconcile makes one attempt to deliver a message of the outbox, and to record the delivery.
func (n *notifier) Reconcile(ctx context.Context, k key) (ctrl.Result, error) {
	e, found := n.outbox.get(k)
	if !found || e.state == recorded || e.state == unsent && !n.isDue(ctx, e) {
		n.outbox.remove(k)
		n.backoff.Forget(k)
		return ctrl.Result{}, nil
	}
	if err := n.deliver(ctx, e); ctx.Err() != nil {
		return ctrl.Result{}, ctx.Err() // the manager is stopping, and the next leader tries again
	} else if err != nil {
		wait := n.retryAfter(k, err)
		ctrl.LoggerFrom(ctx).Error(err, "Could not notify", "retryAfter", wait)
		n.events.Eventf(k.object(), nil, corev1.EventTypeWarning, "NotificationFailed", "Notify",
			"Could not %s, and will try again: %v", strings.TrimSpace("notify "+n.Name), err)
		return ctrl.Result{RequeueAfter: wait}, nil
	}
	if err := n.record(ctx, k); err != nil {
		return ctrl.Result{}, fmt.Errorf("recording the delivery: %w", err)
	}
	return ctrl.Result{RequeueAfter: rememberSent}, nil
}

// retryAfter does not back off from a rate limit, or an Approval in a long queue could expire while the receiver is idle.
func (n *notifier) retryAfter(k key, err error) time.Duration {
	switch refused, ok := errors.AsType[*notify.RefusedError](err); {
	case !ok:
		return n.backoff.When(k)
	case refused.RateLimited:
		return refused.RetryAfter
	default:
		return max(n.backoff.When(k), refused.RetryAfter)
	}
}

// isDue reports whether a message is still to be sent. A question is due only while its Approval is pending.
func (n *notifier) isDue(ctx context.Context, e entry) bool {
	if e.state != unsent || !time.Now().Before(e.deadline) {
		return false
	}
	if e.event != notify.ApprovalPending {
		return true
	}
	approval, err := n.current(ctx, e.key)
	if approval == nil {
		return err != nil
	}
	now, _ := notify.EventOf(approval)
	return now == notify.ApprovalPending
}

// current returns the object that a message tells of, or nil if it is gone. The object belongs to the cache.
func (n *notifier) current(ctx context.Context, k key) (client.Object, error) {
	object := k.object()
	if err := n.client.Get(ctx, k.NamespacedName, object, client.UnsafeDisableDeepCopy); err != nil || object.GetUID() != k.uid {
		return nil, client.IgnoreNotFound(err)
	}
	return object, nil
}
