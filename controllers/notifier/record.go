package notifier

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/notify"
)

// statusKey returns the key of a delivery in status.notified.
func (n *notifier) statusKey(event notify.Event) string { return n.Name + "/" + string(event) }

// isRecorded reports whether an object's status says that the receiver has been told of an event.
func (n *notifier) isRecorded(object client.Object, event notify.Event) bool {
	var notified map[string]metav1.Time
	switch o := object.(type) {
	case *v1alpha1.Approval:
		if n.Name == "" {
			return o.Status.NotifiedAt != nil
		}
		notified = o.Status.Notified
	case *v1alpha1.AgentRun:
		notified = o.Status.Notified
	case *v1alpha1.AgentBatch:
		notified = o.Status.Notified
	}
	_, found := notified[n.statusKey(event)]
	return found
}

// record records the delivery of a message, if it was sent.
func (n *notifier) record(ctx context.Context, k key) error {
	if e, _ := n.outbox.get(k); e.state != sent {
		return nil
	}
	if err := n.recordInStatus(ctx, k); err != nil {
		return err
	}
	n.outbox.advance(k, recorded)
	return nil
}

func (n *notifier) recordInStatus(ctx context.Context, k key) error {
	now := time.Now().UTC().Format(time.RFC3339)
	status := fmt.Sprintf(`{"notified":{%q:%q}}`, n.statusKey(k.event), now)
	if n.Name == "" {
		status = fmt.Sprintf(`{"notifiedAt":%q}`, now)
	}
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		object, err := n.current(ctx, k)
		if object == nil || n.isRecorded(object, k.event) {
			return err
		}
		// The optimistic lock keeps the record off a newer object of the same name.
		patch := fmt.Appendf(nil, `{"metadata":{"resourceVersion":%q},"status":%s}`, object.GetResourceVersion(), status)
		return client.IgnoreNotFound(n.client.Status().Patch(ctx, k.object(), client.RawPatch(types.MergePatchType, patch)))
	})
}
