package objectcache

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// updateDelay is ample for the gateway to claim an approval, and too short for a person to notice.
const updateDelay = 100 * time.Millisecond

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// DelayUpdates returns a handler that reacts to updates after a short delay. Status writes and Events
// about a decision then do not compete with the call that it lets start.
func DelayUpdates(h handler.EventHandler) handler.EventHandler { return delayingHandler{h} }

type delayingHandler struct{ handler.EventHandler }

func (d delayingHandler) Update(ctx context.Context, e event.UpdateEvent, q queue) {
	d.EventHandler.Update(ctx, e, delayingQueue{q})
}

type delayingQueue struct{ queue }

func (d delayingQueue) Add(request reconcile.Request) { d.AddAfter(request, updateDelay) }
