package runstatus

import (
	"context"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// Writer stores the status of runs.
type Writer struct {
	Client client.Client
	Events events.EventRecorder
}

// Write stores the status of after, if it differs from that of before, and records an Event if the
// reason is new. It fails with a conflict if the run has changed since before was read.
func (w Writer) Write(ctx context.Context, before, after *v1alpha1.AgentRun) error {
	if equality.Semantic.DeepEqual(before.Status, after.Status) {
		return nil
	}
	if err := w.Client.Status().Patch(ctx, after, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); err != nil {
		return fmt.Errorf("writing the run's status: %w", err)
	}
	if s := Of(after); s.Reason != Of(before).Reason {
		kind := corev1.EventTypeNormal
		if s.Stuck || s.Phase == v1alpha1.RunFailed {
			kind = corev1.EventTypeWarning
		}
		w.Events.Eventf(after, nil, kind, s.Reason, "Run", "%s", s.Message)
	}
	return nil
}
