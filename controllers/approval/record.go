package approval

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/record"
)

// recheckInterval is how often a record that is past its retention is checked for the end of its run.
const recheckInterval = time.Hour

// adopt removes the owner that release 0.1.0 gave to an Approval. It also notes the run's creator while that is known.
func (r *Reconciler) adopt(ctx context.Context, before *v1alpha1.Approval) error {
	run, err := r.runOf(ctx, before)
	if err != nil {
		return err
	}
	approval := before.DeepCopy()
	approval.OwnerReferences = nil
	if run != nil && run.Annotations[v1alpha1.CreatorAnnotation] != "" {
		metav1.SetMetaDataAnnotation(&approval.ObjectMeta, v1alpha1.CreatorAnnotation, run.Annotations[v1alpha1.CreatorAnnotation])
	}
	err = r.Client.Patch(ctx, approval, client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{}))
	return unlessOutdated("removing the approval's owner", err)
}

// maintain trims or deletes an Approval that is no longer pending, when that is due.
func (r *Reconciler) maintain(ctx context.Context, approval *v1alpha1.Approval) (ctrl.Result, error) {
	if approval.DeletionTimestamp != nil {
		return ctrl.Result{}, nil
	}
	decided, left := approval.Spec.Decision != "", time.Until(retainedSince(approval).Add(r.Retention))
	if decided && left > 0 && !record.NeedsTrim(approval) {
		return ctrl.Result{RequeueAfter: left}, nil // Most records end here, and cost no request.
	}
	switch run, err := r.runOf(ctx, approval); {
	case err != nil:
		return ctrl.Result{}, err
	case !decided && run != nil:
		return ctrl.Result{}, nil
	case run != nil && !run.Status.Phase.Final():
		return ctrl.Result{RequeueAfter: recheckInterval}, nil // The run may still use the decision.
	case decided && left > 0:
		return ctrl.Result{RequeueAfter: left}, r.trim(ctx, approval)
	}
	err := r.Client.Delete(ctx, approval, client.Preconditions{UID: &approval.UID, ResourceVersion: &approval.ResourceVersion})
	return ctrl.Result{}, unlessOutdated("deleting the approval", err)
}

// retainedSince returns when the manager saw the decision. Without the webhook, spec.decidedAt could be too early.
func retainedSince(approval *v1alpha1.Approval) time.Time {
	return meta.FindStatusCondition(approval.Status.Conditions, v1alpha1.ConditionDecided).LastTransitionTime.Time
}

func (r *Reconciler) trim(ctx context.Context, cached *v1alpha1.Approval) error {
	approval := &v1alpha1.Approval{}
	if err := r.APIReader.Get(ctx, client.ObjectKeyFromObject(cached), approval); err != nil || approval.ResourceVersion != cached.ResourceVersion {
		return unlessOutdated("reading the approval", err)
	}
	record.Trim(approval)
	// A merge patch would drop each null in the arguments, and an update the fields that only a newer release knows.
	set := func(path string, value any) map[string]any {
		return map[string]any{"op": "add", "path": path, "value": value}
	}
	request := &approval.Spec.Request
	patch, err := json.Marshal([]map[string]any{
		set("/metadata/resourceVersion", approval.ResourceVersion),
		set("/metadata/annotations", approval.Annotations),
		set("/spec/trimmed", true),
		set("/spec/request/arguments", request.Arguments),
		set("/spec/request/exactArguments", request.ExactArguments), // The API server drops a field that is null.
		set("/spec/request/preview", request.Preview),
		set("/spec/request/rehearsal", request.Rehearsal),
	})
	if err == nil {
		err = r.Client.Patch(ctx, approval, client.RawPatch(types.JSONPatchType, patch))
	}
	return unlessOutdated("trimming the approval", err)
}

// unlessOutdated ignores the failure of a request about an old version. The event of the newer one requeues the object.
func unlessOutdated(doing string, err error) error {
	if err == nil || apierrors.IsConflict(err) || apierrors.IsNotFound(err) {
		return nil
	}
	return fmt.Errorf("%s: %w", doing, err)
}
