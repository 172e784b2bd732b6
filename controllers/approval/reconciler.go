// Package approval reconciles Approvals. It copies a decision to the status, expires or cancels undecided Approvals,
// and keeps decided ones as records.
package approval

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/handler"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/auditlog"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
)

const workers = 8

// Reconciler reconciles Approvals.
type Reconciler struct {
	Client client.Client
	// APIReader reads from the API server, bypassing the cache.
	APIReader client.Reader
	Events    events.EventRecorder
	Audit     auditlog.Log
	// Retention is how long a decided Approval is kept.
	Retention time.Duration
}

// SetupWithManager watches Approvals and their runs.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).Named("approval").
		Watches(&v1alpha1.Approval{}, objectcache.DelayUpdates(&handler.EnqueueRequestForObject{})).
		Watches(&v1alpha1.AgentRun{}, handler.EnqueueRequestsFromMapFunc(r.awaitingEndOf)).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

// Reconcile takes one step for an Approval: it removes an owner, updates the status, or maintains the record. Each write
// causes the next reconcile.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	before := &v1alpha1.Approval{}
	if err := r.Client.Get(ctx, req.NamespacedName, before); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if len(before.OwnerReferences) > 0 {
		return ctrl.Result{}, r.adopt(ctx, before)
	}
	waiting, err := r.runIsWaiting(ctx, before)
	if err != nil {
		return ctrl.Result{}, err
	}

	approval := before.DeepCopy()
	result := ctrl.Result{RequeueAfter: decide(approval, waiting, time.Now())}
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Decided the Approval's phase", "previousPhase", before.Status.Phase, "phase", approval.Status.Phase,
			"decision", approval.Spec.Decision, "runIsWaiting", waiting, "requeueAfter", result.RequeueAfter.String())
	}
	if equality.Semantic.DeepEqual(before.Status, approval.Status) {
		if approval.Phase() == v1alpha1.ApprovalPending {
			return result, nil
		}
		return r.maintain(ctx, approval)
	}
	// The optimistic lock resolves a race between a decision and the expiry: only one of the two writes succeeds.
	switch err := r.Client.Status().Patch(ctx, approval, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})); {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return ctrl.Result{}, nil // the watch event of the newer version requeues the object
	case err != nil:
		return ctrl.Result{}, fmt.Errorf("writing the approval's status: %w", err)
	}
	if before.Status.Phase != approval.Status.Phase {
		r.Audit.ApprovalEnded(approval)
	}
	if before.Status.Phase != approval.Status.Phase || len(before.Status.Conditions) == 0 {
		decided := meta.FindStatusCondition(approval.Status.Conditions, v1alpha1.ConditionDecided)
		r.Events.Eventf(approval, nil, corev1.EventTypeNormal, decided.Reason, "Decide", "%s", decided.Message)
	}
	return result, nil
}

// runIsWaiting reports whether a pending Approval's run can still use an answer.
func (r *Reconciler) runIsWaiting(ctx context.Context, approval *v1alpha1.Approval) (bool, error) {
	// A finalizer may keep a deleted Approval, but its run no longer waits for it.
	if approval.Phase() != v1alpha1.ApprovalPending || approval.DeletionTimestamp != nil {
		return false, nil
	}
	run, err := r.runOf(ctx, approval)
	return run != nil && !run.Stopping(), err
}

// runOf returns an Approval's run, or nil if it is gone.
func (r *Reconciler) runOf(ctx context.Context, approval *v1alpha1.Approval) (*v1alpha1.AgentRun, error) {
	// What follows from a missing run is final, so ask the API server before concluding that it is gone.
	for _, reader := range []client.Reader{r.Client, r.APIReader} {
		run := &v1alpha1.AgentRun{}
		err := reader.Get(ctx, client.ObjectKey{Namespace: approval.Namespace, Name: approval.Spec.Request.Run}, run)
		if client.IgnoreNotFound(err) != nil {
			return nil, fmt.Errorf("reading the run: %w", err)
		}
		if err == nil && run.UID == approval.Spec.Request.RunUID {
			return run, nil
		}
	}
	return nil, nil
}

func (r *Reconciler) awaitingEndOf(ctx context.Context, run client.Object) []ctrl.Request {
	approvals, err := objectcache.ApprovalsAwaitingEnd(ctx, r.Client, run)
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not find the run's approvals")
	}
	requests := make([]ctrl.Request, len(approvals))
	for i := range approvals {
		requests[i].NamespacedName = client.ObjectKeyFromObject(&approvals[i])
	}
	return requests
}
