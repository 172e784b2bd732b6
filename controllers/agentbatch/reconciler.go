// Package agentbatch reconciles AgentBatches. The controller creates a run, then lists it in the batch's status under
// an optimistic lock, and only then does the AgentRun controller start it. An unlisted run has therefore done nothing
// and may be created again, and a listed run is never created again, even after deletions and restarts. One status
// write records a run's end and lists the next run, so each item costs at most one write.
package agentbatch

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// pollInterval is how often a stuck batch is retried, because no watch reports that the cause is gone, or that the
// batch's grace period is over.
const pollInterval = 5 * time.Second

// Reconciler reconciles AgentBatches.
type Reconciler struct {
	Client client.Client
	// APIReader reads from the API server, bypassing the cache.
	APIReader client.Reader
	Events    events.EventRecorder
	// CheckItems applies the admission checks to what the webhook may not have seen: a file's items, or a named template.
	CheckItems func(context.Context, *v1alpha1.AgentBatch, batch.File) (refusal, err error)
	// Slots returns how many runs of a namespace may have a pod, or 0 for any number.
	Slots func(namespace string) int

	// states maps the key of each unfinished batch to its *batchState.
	states sync.Map
}

// reconciliation holds the data of one Reconcile call for an unfinished batch.
type reconciliation struct {
	*Reconciler
	*batchState
	// Only batch.Status is a copy. The rest of batch, and the runs, belong to the cache and must not be changed.
	batch *v1alpha1.AgentBatch
	runs  map[types.UID]*v1alpha1.AgentRun
	// cancelRuns is true if the active runs must be cancelled too.
	cancelRuns bool
	// surplus holds the runs that must be cancelled even if the others may finish.
	surplus sets.Set[types.UID]
	// requeueAfter is when to reconcile again if no event comes first.
	requeueAfter time.Duration
}

// Reconcile counts a batch's finished runs, creates the next ones and writes the batch's status.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	b := &v1alpha1.AgentBatch{}
	if err := r.Client.Get(ctx, req.NamespacedName, b, client.UnsafeDisableDeepCopy); err != nil || b.DeletionTimestamp != nil {
		r.states.Delete(req.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if b.Status.Phase.Final() {
		r.states.Delete(req.NamespacedName)
		if b.Status.ObservedGeneration != b.Generation {
			// A spec change has no effect on a finished batch, but GitOps tools wait for observedGeneration.
			seen := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"observedGeneration":%d}}`, b.UID, b.Generation)
			if err := r.Client.Status().Patch(ctx, metadataOf(b), client.RawPatch(types.MergePatchType, seen)); client.IgnoreNotFound(err) != nil {
				return ctrl.Result{}, fmt.Errorf("writing the batch's status: %w", err)
			}
		}
		return ctrl.Result{}, r.deleteUnlisted(ctx, b)
	}
	rc, before := &reconciliation{Reconciler: r, batchState: r.stateOf(b), batch: b}, b.Status
	if stale, err := r.stale(ctx, rc.batchState, b); stale {
		return ctrl.Result{}, err // the watch event of the newer version requeues the batch
	}

	b.Status = *before.DeepCopy()
	state, err := rc.advance(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Decided the batch's state", "phase", state.Phase, "reason", state.Reason, "stuck", state.Stuck, "cancelRuns", rc.cancelRuns,
			"total", b.Status.Total, "active", b.Status.Active, "succeeded", b.Status.Succeeded, "failed", b.Status.Failed)
	}
	if err := rc.write(ctx, &before, state); apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ctrl.Result{}, nil // the watch event of the newer version requeues the object
	} else if err != nil {
		return ctrl.Result{}, err
	}
	if err := rc.propagateSpec(ctx); err != nil {
		return ctrl.Result{}, err
	}
	if state.Stuck {
		rc.requeueWithin(pollInterval)
	}
	return ctrl.Result{RequeueAfter: rc.requeueAfter}, nil
}

func (rc *reconciliation) requeueWithin(d time.Duration) {
	if rc.requeueAfter == 0 || d < rc.requeueAfter {
		rc.requeueAfter = d
	}
}

// advance updates the batch's status, creates runs up to its parallelism, and returns the batch's state.
func (rc *reconciliation) advance(ctx context.Context) (runstatus.State, error) {
	b := rc.batch
	switch {
	case b.Spec.Cancel && b.Status.StartTime == nil:
		return tracker{spec: &b.Spec, AgentBatchStatus: &b.Status}.stopReason().State, nil
	case v1alpha1.Restored(b) && !b.Spec.Cancel:
		return stuck(v1alpha1.ReasonRestored, "This is a copy, as from a backup, of a batch that may have done its work. To run it: kubectl annotate agentbatch %s %s-",
			b.Name, v1alpha1.AdmittedAnnotation), nil
	case b.Status.StartTime == nil && b.Spec.TemplateRef != nil:
		return rc.startFromTemplate(ctx)
	case b.Status.StartTime == nil:
		if blocked, err := rc.start(ctx); blocked.Stuck || err != nil {
			return blocked, err
		}
	}
	t, err := newTracker(b)
	if err != nil {
		return stuck(v1alpha1.ReasonItemsInvalid, "The status cannot be read: %v.", err), nil
	}
	if err := rc.findRuns(ctx); err != nil {
		return runstatus.State{}, err
	}
	t.recordRuns(rc.runs)
	t.plan(t.shareParallelism(rc.runs, rc.Slots(b.Namespace)))
	refusal := rc.createRuns(ctx, t)
	state, stop := t.summarize(), t.stopReason()
	if stop != nil {
		rc.cancelRuns, rc.surplus = stop.cancelRuns, t.surplus(rc.runs)
	}
	if refusal != nil && stop == nil {
		state = stuck(v1alpha1.ReasonRunRefused, "A run cannot be created: %v", refusal)
		state.Phase = v1alpha1.RunRunning
	}
	return state, nil
}
