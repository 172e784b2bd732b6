// Package agentbatch reconciles AgentBatches. A run is first created, then listed in the batch's status by
// a guarded write, and only then started. So a run that is not listed has done nothing and can be made
// again, and one that is listed is never made again, whatever is deleted or restarts. The write that
// counts a run's end also lists the next, so an item costs at most one.
package agentbatch

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// pollInterval is the pause of a batch that nothing will tell when its trouble is over.
const pollInterval = 5 * time.Second

// Reconciler reconciles AgentBatches.
type Reconciler struct {
	Client client.Client
	// APIReader reads past the cache.
	APIReader client.Reader
	Events    events.EventRecorder
	// CheckItems returns what admission would refuse about the runs of items that it has not seen.
	CheckItems func(context.Context, *v1alpha1.AgentBatch, batch.File) (refusal, err error)

	// states has a *memory for the key of each unfinished batch.
	states sync.Map
}

// reconciliation is one look at an unfinished batch.
type reconciliation struct {
	*Reconciler
	*batchState
	// batch has a status of its own. The rest of it, and the runs, are the cache's and must not be changed.
	batch *v1alpha1.AgentBatch
	runs  map[types.UID]*v1alpha1.AgentRun
	// cancelRuns says that the runs under way are to be cancelled.
	cancelRuns bool
	// requeueAfter is when to look again if nothing changes before.
	requeueAfter time.Duration
}

// Reconcile takes one batch a step further.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	b := &v1alpha1.AgentBatch{}
	if err := r.Client.Get(ctx, req.NamespacedName, b, client.UnsafeDisableDeepCopy); err != nil || b.DeletionTimestamp != nil {
		r.states.Delete(req.NamespacedName)
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if b.Status.Phase.Final() {
		r.states.Delete(req.NamespacedName)
		if b.Status.ObservedGeneration != b.Generation {
			// The change has no effect, but GitOps tools wait until it has been seen.
			seen := fmt.Appendf(nil, `{"metadata":{"uid":%q},"status":{"observedGeneration":%d}}`, b.UID, b.Generation)
			if err := r.Client.Status().Patch(ctx, metadataOf(b), client.RawPatch(types.MergePatchType, seen)); client.IgnoreNotFound(err) != nil {
				return ctrl.Result{}, fmt.Errorf("writing the batch's status: %w", err)
			}
		}
		return ctrl.Result{}, r.deleteUnlisted(ctx, b)
	}
	rc, before := &reconciliation{Reconciler: r, batchState: r.stateOf(b), batch: b}, b.Status
	if stale, err := r.stale(ctx, rc.batchState, b); stale {
		return ctrl.Result{}, err // the newer one is on its way to the queue
	}

	b.Status = *before.DeepCopy()
	state, err := rc.advance(ctx)
	if err != nil {
		return ctrl.Result{}, err
	}
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Decided the batch's state", "phase", state.Phase, "reason", state.Reason, "stalled", state.Stuck, "cancelRuns", rc.cancelRuns,
			"total", b.Status.Total, "active", b.Status.Active, "succeeded", b.Status.Succeeded, "failed", b.Status.Failed)
	}
	if err := rc.write(ctx, &before, state); apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return ctrl.Result{}, nil // the change that won is on its way to the queue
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

// advance brings the batch's status up to date, creates the runs that it has room for, and returns its state.
func (rc *reconciliation) advance(ctx context.Context) (runstatus.State, error) {
	b := rc.batch
	switch {
	case b.Spec.Cancel && b.Status.StartTime == nil:
		return tracker{spec: &b.Spec, AgentBatchStatus: &b.Status}.stopReason().State, nil
	case v1alpha1.Restored(b) && !b.Spec.Cancel:
		return stuck(v1alpha1.ReasonRestored, "This is a copy, as from a backup, of a batch that may have done its work. To run it: kubectl annotate agentbatch %s %s-",
			b.Name, v1alpha1.AdmittedAnnotation), nil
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
	t.plan()
	refusal := rc.createRuns(ctx, t)
	state, stop := t.summarize(), t.stopReason()
	rc.cancelRuns = stop != nil && stop.cancelRuns
	if refusal != nil && stop == nil {
		state = stuck(v1alpha1.ReasonRunRefused, "A run cannot be created: %v", refusal)
		state.Phase = v1alpha1.RunRunning
	}
	return state, nil
}
