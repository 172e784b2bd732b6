package objectcache

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// updateDelay is long enough for the gateway to claim an approval, and too short for a person to notice.
const updateDelay = 100 * time.Millisecond

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// DelayUpdates returns a handler that enqueues update events after a short delay. The status writes and Events that
// follow an approval then do not slow down the approved call.
func DelayUpdates(h handler.EventHandler) handler.EventHandler { return delayingHandler{h} }

type delayingHandler struct{ handler.EventHandler }

func (d delayingHandler) Update(ctx context.Context, e event.UpdateEvent, q queue) {
	d.EventHandler.Update(ctx, e, delayingQueue{q})
}

type delayingQueue struct{ queue }

func (d delayingQueue) Add(request reconcile.Request) { d.AddAfter(request, updateDelay) }
