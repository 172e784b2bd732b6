// Package toolpolicy reports in a policy's status whether the policy is valid. Admission refuses invalid policies, but
// a policy can be stored while the webhook is absent, or become invalid after an upgrade.
package toolpolicy

import (
	"context"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/auditlog"
	"gatehouse.dev/gatehouse/internal/manager/policystore"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// Reconciler reconciles the policies of one kind.
type Reconciler struct {
	Client client.Client
	Events events.EventRecorder
	Audit  auditlog.Log
	// Kind returns an empty policy.
	Kind func() *unstructured.Unstructured
}

// SetupWithManager watches the policies of the reconciler's kind.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).For(r.Kind()).Complete(r)
}

// Reconcile brings one policy's status up to date.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	object := r.Kind()
	if err := r.Client.Get(ctx, req.NamespacedName, object); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	raw, err := policystore.Encode(object)
	if err != nil {
		return ctrl.Result{}, err
	}
	var before v1alpha1.PolicyStatus
	stored, _ := object.Object["status"].(map[string]any)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(stored, &before); err != nil {
		return ctrl.Result{}, fmt.Errorf("reading the policy's status: %w", err)
	}

	status := decide(before, raw, object.GetGeneration(), time.Now())
	ready := meta.FindStatusCondition(status.Conditions, v1alpha1.ConditionReady)
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Validated the policy", "generation", status.ObservedGeneration, "reason", ready.Reason, "warnings", len(status.Warnings))
	}
	if equality.Semantic.DeepEqual(before, *status) {
		return ctrl.Result{}, nil
	}
	if object.Object["status"], err = runtime.DefaultUnstructuredConverter.ToUnstructured(status); err != nil {
		return ctrl.Result{}, fmt.Errorf("encoding the policy's status: %w", err)
	}
	switch err := r.Client.Status().Update(ctx, object); {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return ctrl.Result{}, nil // the watch event of the newer version requeues the object
	case err != nil:
		return ctrl.Result{}, fmt.Errorf("writing the policy's status: %w", err)
	}
	if before.ObservedGeneration != status.ObservedGeneration {
		r.Audit.PolicyChanged(object, raw)
	}
	if ready.Status != metav1.ConditionTrue {
		r.Events.Eventf(object, nil, corev1.EventTypeWarning, ready.Reason, "Load", "%s", ready.Message)
	}
	return ctrl.Result{}, nil
}

// decide returns the status of a policy.
func decide(before v1alpha1.PolicyStatus, raw []byte, generation int64, now time.Time) *v1alpha1.PolicyStatus {
	status := before.DeepCopy()
	status.ObservedGeneration, status.Warnings = generation, nil

	reason, message := v1alpha1.ReasonValid, "The policy is valid."
	p, errs := policy.Load(raw)
	invalid := len(errs) > 0
	switch {
	case invalid:
		reason, message = v1alpha1.ReasonInvalid, errs.ToAggregate().Error()
	case len(p.Warnings) > 0:
		status.Warnings, message = p.Warnings, "The policy is valid, but see status.warnings."
	}
	for _, c := range []metav1.Condition{
		{Type: v1alpha1.ConditionReady, Status: runstatus.ConditionStatus(!invalid)},
		{Type: v1alpha1.ConditionStalled, Status: runstatus.ConditionStatus(invalid)},
	} {
		c.Reason, c.Message, c.ObservedGeneration = reason, message, generation
		runstatus.PutCondition(&status.Conditions, c, now)
	}
	return status
}
