// Package enqueue keeps bookkeeping out of the way of what people wait for.
package enqueue

import (
	"context"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// delay is ample for the gateway to claim an approval, and too short for a person to notice.
const delay = 100 * time.Millisecond

type queue = workqueue.TypedRateLimitingInterface[reconcile.Request]

// UpdatesLater returns a handler that reacts to updates after a short delay. Status writes and Events
// about a decision then do not compete with the call that it lets start.
func UpdatesLater(h handler.EventHandler) handler.EventHandler { return later{h} }

type later struct{ handler.EventHandler }

func (l later) Update(ctx context.Context, e event.UpdateEvent, q queue) {
	l.EventHandler.Update(ctx, e, delayed{q})
}

type delayed struct{ queue }

func (d delayed) Add(request reconcile.Request) { d.AddAfter(request, delay) }
