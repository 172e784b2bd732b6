package metrics

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
)

// Watcher watches the cache on every replica. On the leader it exports the gauges, and counts the changes that only the
// leader writes: a run leaves the queue, an Approval stops being pending, a batch ends.
type Watcher struct {
	archives Archives

	mu      sync.Mutex
	leading bool
	// These objects belong to the cache, and must not be changed.
	runs      map[types.UID]*v1alpha1.AgentRun
	batches   map[types.UID]*v1alpha1.AgentBatch
	approvals map[types.UID]*v1alpha1.Approval
	// queuedSince is kept here, as a status does not say when a run was queued again.
	queuedSince map[types.UID]time.Time
}

// Archives is how the installation stores archives.
type Archives struct {
	// Budget is in bytes; 0 is none.
	Budget       int64
	DefaultStore bool
}

func newWatcher() *Watcher {
	return &Watcher{
		runs: map[types.UID]*v1alpha1.AgentRun{}, batches: map[types.UID]*v1alpha1.AgentBatch{},
		approvals: map[types.UID]*v1alpha1.Approval{}, queuedSince: map[types.UID]time.Time{},
	}
}

// Watch returns a Watcher, which is to be started on the leader.
func Watch(ctx context.Context, informers cache.Informers, archives Archives) (*Watcher, error) {
	w := newWatcher()
	w.archives = archives
	follow := func(kind client.Object, handler toolscache.ResourceEventHandler) error {
		informer, err := informers.GetInformer(ctx, kind)
		if err == nil {
			_, err = informer.AddEventHandler(handler)
		}
		return err
	}
	return w, errors.Join(
		follow(&v1alpha1.AgentRun{}, mirror(w, w.runs, w.runChanged)),
		follow(&v1alpha1.AgentBatch{}, mirror(w, w.batches, w.batchChanged)),
		follow(&v1alpha1.Approval{}, mirror(w, w.approvals, w.approvalChanged)),
		follow(policystore.Namespace(), toolscache.ResourceEventHandlerFuncs{
			DeleteFunc: func(gone any) { namespaces.retire(lastState(gone).GetName()) },
		}),
	)
}

// Start exports the gauges and counts changes until ctx ends. The manager calls it on the leader.
func (w *Watcher) Start(ctx context.Context) error {
	w.lead(true)
	defer w.lead(false)
	if err := ctrlmetrics.Registry.Register(w); err != nil {
		return fmt.Errorf("registering the gauges: %w", err)
	}
	defer ctrlmetrics.Registry.Unregister(w)
	<-ctx.Done()
	return nil
}

func (w *Watcher) lead(leading bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.leading = leading
}

// mirror returns a handler that keeps objects up to date and calls changed. before is nil for a new object, and after
// is nil for a deleted one.
func mirror[T client.Object](w *Watcher, objects map[types.UID]T, changed func(before, after T)) toolscache.ResourceEventHandler {
	put := func(object any) {
		after := object.(T)
		w.mu.Lock()
		defer w.mu.Unlock()
		before, known := objects[after.GetUID()]
		if !known {
			namespaces.admit(after.GetNamespace())
		}
		objects[after.GetUID()] = after
		changed(before, after)
	}
	remove := func(object any) {
		var none T
		w.mu.Lock()
		defer w.mu.Unlock()
		before := lastState(object).(T)
		delete(objects, before.GetUID())
		changed(before, none)
	}
	return toolscache.ResourceEventHandlerFuncs{AddFunc: put, DeleteFunc: remove, UpdateFunc: func(before, after any) {
		if before.(T).GetUID() != after.(T).GetUID() { // it was replaced while the watch was broken
			remove(before)
		}
		put(after)
	}}
}

func lastState(deleted any) metav1.Object {
	if missed, ok := deleted.(toolscache.DeletedFinalStateUnknown); ok {
		deleted = missed.Obj
	}
	return deleted.(metav1.Object)
}

func (w *Watcher) runChanged(before, after *v1alpha1.AgentRun) {
	if after == nil {
		delete(w.queuedSince, before.UID)
		return
	}
	since, wasQueued := w.queuedSince[after.UID]
	if w.leading && before != nil && after.Status.Attempts > before.Status.Attempts {
		var waited time.Duration
		if wasQueued {
			waited = time.Since(since)
		}
		observe(queueWait, waited)
	}
	switch c := meta.FindStatusCondition(after.Status.Conditions, v1alpha1.ConditionReconciling); {
	case c == nil || c.Reason != v1alpha1.ReasonQueued || after.Status.Phase != v1alpha1.RunPending:
		delete(w.queuedSince, after.UID)
	case before == nil: // it was queued before this replica started
		w.queuedSince[after.UID] = c.LastTransitionTime.Time
	case !wasQueued:
		w.queuedSince[after.UID] = time.Now()
	}
}

func (w *Watcher) batchChanged(before, after *v1alpha1.AgentBatch) {
	if w.leading && before != nil && after != nil && !before.Status.Phase.Final() && after.Status.Phase.Final() {
		batchesFinished.WithLabelValues(namespaces.label(after.Namespace), string(after.Status.Phase)).Inc()
	}
}

func (w *Watcher) approvalChanged(before, after *v1alpha1.Approval) {
	if !w.leading || before == nil || before.Status.Phase != v1alpha1.ApprovalPending {
		return
	}
	phase := before.Phase()
	if after != nil {
		phase = after.Status.Phase
	} else if phase == v1alpha1.ApprovalPending {
		phase = v1alpha1.ApprovalCancelled
	}
	if phase != v1alpha1.ApprovalPending {
		approvalsDecided.WithLabelValues(namespaces.label(before.Namespace), string(phase)).Inc()
		observe(approvalWait, time.Since(before.CreationTimestamp.Time), string(phase))
	}
}
