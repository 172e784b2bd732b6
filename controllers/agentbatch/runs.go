package agentbatch

import (
	"context"
	"errors"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/resource/money"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

const (
	// deleteEventGrace is how long to wait for a missing run's delete event, which carries the run's last status.
	deleteEventGrace = time.Second
	// suspendedAnnotation marks a run that its batch suspended, so that resuming the batch skips runs that a person
	// suspended.
	suspendedAnnotation = "gatehouse.dev/suspended-with-batch"
)

// findRuns looks up the runs in the batch's status. It omits deleted runs whose last state is unknown.
func (rc *reconciliation) findRuns(ctx context.Context) error {
	rc.runs = map[types.UID]*v1alpha1.AgentRun{}
	for _, entry := range rc.batch.Status.Runs {
		if entry.UID == "" {
			continue
		}
		run, err := rc.findRun(ctx, entry)
		if err != nil {
			return fmt.Errorf("reading a run: %w", err)
		} else if run != nil {
			rc.runs[entry.UID] = rc.withoutDecided(ctx, run)
		}
	}
	for uid := range rc.deleted.Range {
		if !rc.batch.Lists(uid.(types.UID)) {
			rc.deleted.Delete(uid)
		}
	}
	return nil
}

// withoutDecided clears a run's pendingApproval if that is decided, as the run's status lags behind the Approval.
func (rc *reconciliation) withoutDecided(ctx context.Context, run *v1alpha1.AgentRun) *v1alpha1.AgentRun {
	if run.Status.PendingApproval == "" {
		return run
	}
	approval := &v1alpha1.Approval{}
	err := rc.Client.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: run.Status.PendingApproval}, approval, client.UnsafeDisableDeepCopy)
	if err != nil || approval.Phase() == v1alpha1.ApprovalPending {
		return run
	}
	decided := *run
	decided.Status.PendingApproval = ""
	return &decided
}

func (rc *reconciliation) findRun(ctx context.Context, entry v1alpha1.BatchRun) (*v1alpha1.AgentRun, error) {
	if last, deleted := rc.deleted.Load(entry.UID); deleted {
		run := *last.(*v1alpha1.AgentRun)
		if !run.Status.Phase.Final() {
			run.Status.Phase = v1alpha1.RunFailed
			if run.Status.StartTime != nil {
				run.Status.Usage.Spending = money.OfRun(run.Status.Usage).AtLeast().Spending()
			}
		}
		return &run, nil
	}
	// The cache may lag, so ask the API server before concluding that the run is gone.
	for _, reader := range []client.Reader{rc.Client, rc.APIReader} {
		run := &v1alpha1.AgentRun{}
		err := reader.Get(ctx, client.ObjectKey{Namespace: rc.batch.Namespace, Name: owned.ByBatch(rc.batch, entry)}, run, client.UnsafeDisableDeepCopy)
		if run.UID == entry.UID || client.IgnoreNotFound(err) != nil {
			return run, err
		}
	}
	if rc.missingSince[entry.UID].IsZero() {
		rc.missingSince[entry.UID] = time.Now()
	}
	if wait := deleteEventGrace - time.Since(rc.missingSince[entry.UID]); wait > 0 {
		rc.requeueWithin(wait)
		return &v1alpha1.AgentRun{ObjectMeta: metav1.ObjectMeta{DeletionTimestamp: new(metav1.Now())}}, nil
	}
	return nil, nil
}

// propagateSpec cancels, suspends or resumes the active runs to match the batch.
func (rc *reconciliation) propagateSpec(ctx context.Context) (err error) {
	for _, run := range rc.runs {
		var change string
		switch suspended := metav1.HasAnnotation(run.ObjectMeta, suspendedAnnotation); {
		case run.Stopping():
			continue
		case rc.cancelRuns, rc.surplus.Has(run.UID):
			change = cancelPatch(rc.batch)
		case rc.batch.Spec.Suspend && !run.Spec.Suspend && !suspended:
			change = `{"spec":{"suspend":true},"metadata":{"annotations":{"` + suspendedAnnotation + `":"true"}}}`
		case !rc.batch.Spec.Suspend && suspended:
			change = `{"spec":{"suspend":null},"metadata":{"annotations":{"` + suspendedAnnotation + `":null}}}`
		default:
			continue
		}
		err = errors.Join(err, client.IgnoreNotFound(rc.Client.Patch(ctx, run.DeepCopy(), client.RawPatch(types.MergePatchType, []byte(change)))))
	}
	return err
}

// deleteUnlisted deletes the runs of a finished batch that were created but never listed, and so never started.
func (r *Reconciler) deleteUnlisted(ctx context.Context, b *v1alpha1.AgentBatch) error {
	var runs v1alpha1.AgentRunList
	err := objectcache.ListOwned(ctx, r.Client, b, &runs)
	for i := range runs.Items {
		if run := &runs.Items[i]; run.Status.Phase == "" {
			err = errors.Join(err, client.IgnoreNotFound(r.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID, ResourceVersion: &run.ResourceVersion})))
		}
	}
	return err
}
