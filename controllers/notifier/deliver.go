package notifier

import (
	"context"
	"slices"

	"github.com/go-logr/logr"

	"gatehouse.dev/gatehouse/internal/manager/notify"
)

// deliver sends a message, unless it has been sent.
func (n *notifier) deliver(ctx context.Context, e entry) error {
	if e.state != unsent {
		return nil
	}
	var listed []entry
	err := n.throttle.Do(ctx, func() (tried bool, err error) {
		// While the message waited for its turn, its Approval may have been decided, or a digest may have listed it.
		if latest, _ := n.outbox.get(e.key); !n.isDue(ctx, latest) {
			return false, nil
		}
		listed = n.withBacklog(ctx, e)
		return true, n.send(ctx, listed)
	})
	if err != nil || len(listed) == 0 {
		return err
	}
	logr.FromContextOrDiscard(ctx).V(1).Info("Sent the notification", "messages", len(listed))
	// The other messages of a digest may be far back in the queue, and a restart before their turn would repeat them.
	for _, other := range listed[1:] {
		_ = n.recordInStatus(ctx, other.key) // its own reconcile tries again
	}
	return nil
}

func (n *notifier) send(ctx context.Context, listed []entry) (err error) {
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	messages := make([]notify.Message, len(listed))
	for i, e := range listed {
		messages[i] = e.message
	}
	if len(messages) == 1 {
		err = n.Webhook.Send(ctx, messages[0])
	} else {
		err = n.Webhook.SendDigest(ctx, messages)
	}
	if err != nil {
		return err
	}
	for _, e := range listed {
		n.outbox.advance(e.key, sent)
	}
	return nil
}

// withBacklog returns the entries that the next request lists. At one message a second, the last Approval of a large batch
// would expire before Slack heard of it, so a long backlog goes out in digests, with the earliest deadline first.
func (n *notifier) withBacklog(ctx context.Context, e entry) []entry {
	listed := []entry{e}
	if n.Webhook.Format != notify.Slack {
		return listed
	}
	others := slices.DeleteFunc(n.outbox.unsentOf(e.event), func(other entry) bool { return other.key == e.key || !n.isDue(ctx, other) })
	if len(others) < notify.MaxDigest {
		return listed
	}
	slices.SortFunc(others, func(a, b entry) int { return a.deadline.Compare(b.deadline) })
	return append(listed, others[:notify.MaxDigest-1]...)
}
