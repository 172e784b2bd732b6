// Package agentrun reconciles AgentRuns: it gives each run a pod, says why a run is stuck, and ends
// the runs whose agent cannot. An agent that reaches its own end reports that through the gateway.
package agentrun

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/podspec"
	"gatehouse.dev/gatehouse/internal/runstatus"
)

// Reconciler reconciles AgentRuns.
type Reconciler struct {
	Client client.Client
	// Live reads past the cache.
	Live   client.Reader
	Status runstatus.Writer
	Pods   podspec.Config
	// CABundle returns the certificates that agents must trust the gateway by.
	CABundle func(context.Context) ([]byte, error)
}

// Reconcile takes one run a step further.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	before := &v1alpha1.AgentRun{}
	if err := r.Client.Get(ctx, req.NamespacedName, before); err != nil || before.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	seen, err := r.observe(ctx, before)
	if err != nil {
		return ctrl.Result{}, err
	}

	run, now := before.DeepCopy(), time.Now()
	next := decide(run, seen, now)
	if next.createPod {
		if next, err = r.createPod(ctx, run, seen, now); err != nil {
			return ctrl.Result{}, err
		}
	}
	next.apply(run, now)
	switch err := r.Status.Write(ctx, before, run); {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return ctrl.Result{}, nil // the change that won is on its way to the queue
	case err != nil:
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: next.recheck}, r.tendPod(ctx, seen.pod, next)
}

// createPod makes the pod of the run's next attempt, and notes it in the run's status.
func (r *Reconciler) createPod(ctx context.Context, run *v1alpha1.AgentRun, seen observed, now time.Time) (step, error) {
	bundle, err := r.CABundle(ctx)
	if err != nil {
		return step{}, err
	}
	attempt := run.Status.Attempts + 1
	pod := r.Pods.Build(run, podspec.Attempt{Number: attempt, Sandbox: seen.sandbox, CABundle: bundle, Credentials: seen.credentials})
	err = r.Client.Create(ctx, pod)
	if apierrors.IsAlreadyExists(err) {
		// An earlier pass made it, and its status write was lost or has not reached the cache.
		key, existing := client.ObjectKeyFromObject(pod), &corev1.Pod{}
		if getErr := r.Live.Get(ctx, key, existing); getErr == nil && metav1.IsControlledBy(existing, run) {
			pod, err = existing, nil
		}
	}
	if err != nil {
		return refused(run, err, now), nil
	}
	run.Status.Attempts, run.Status.PodName, run.Status.PodUID = attempt, pod.Name, pod.UID
	return step{state: starting}, nil
}

// tendPod deletes a pod that must go, and keeps the gateway's certificates current on one that stays.
func (r *Reconciler) tendPod(ctx context.Context, pod *corev1.Pod, next step) error {
	if pod == nil || podEnded(pod) || pod.DeletionTimestamp != nil {
		return nil
	}
	if next.deletePod {
		if err := r.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
			return fmt.Errorf("deleting the pod: %w", err)
		}
		return nil
	}
	bundle, err := r.CABundle(ctx)
	if err != nil || pod.Annotations[podspec.CABundleAnnotation] == string(bundle) {
		return err
	}
	patch := client.MergeFrom(pod.DeepCopy())
	metav1.SetMetaDataAnnotation(&pod.ObjectMeta, podspec.CABundleAnnotation, string(bundle))
	if err := r.Client.Patch(ctx, pod, patch); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("giving the pod the gateway's new certificates: %w", err)
	}
	return nil
}
