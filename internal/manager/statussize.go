package manager

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"gatehouse.dev/gatehouse/internal/resource/objectsize"
)

// sizeReporter is a client that explains a status which etcd refuses for its size. The status cannot say so itself, so the
// object gets an Event. The controller does not retry until the object, or something that it watches, changes.
type sizeReporter struct {
	client.Client
	events events.EventRecorder
}

func (c sizeReporter) Status() client.SubResourceWriter {
	return statusSizeReporter{c.Client.Status(), c.events}
}

type statusSizeReporter struct {
	client.SubResourceWriter
	events events.EventRecorder
}

func (w statusSizeReporter) Update(ctx context.Context, object client.Object, options ...client.SubResourceUpdateOption) error {
	return w.report(object, w.SubResourceWriter.Update(ctx, object, options...))
}

func (w statusSizeReporter) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.SubResourcePatchOption) error {
	return w.report(object, w.SubResourceWriter.Patch(ctx, object, patch, options...))
}

func (w statusSizeReporter) report(object client.Object, err error) error {
	if !objectsize.Exceeded(err) {
		return err
	}
	w.events.Eventf(object, nil, corev1.EventTypeWarning, "StatusTooLarge", "WriteStatus",
		"The object is too large for etcd to store with its whole status. Create it again smaller, or raise etcd's --max-request-bytes.")
	return reconcile.TerminalError(err)
}
