package agentrun

import (
	"context"
	"fmt"
	"time"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// prepareClaim runs the preparer pod, which makes a run's own claim writable, if the run needs that. It returns the
// run's decision until the preparer has succeeded.
func (r *Reconciler) prepareClaim(ctx context.Context, run *v1alpha1.AgentRun, pods podspec.Config, seen observed, now time.Time) (*decision, error) {
	if !podspec.NeedsPreparer(run) || run.Status.Attempts > 0 {
		return nil, nil
	}
	pod, err := readPod(ctx, r.Client, run, podspec.PreparerName(run))
	if err != nil {
		return nil, err
	}
	if pod == nil {
		pod = pods.Preparer(run, seen.sandbox)
		if err := r.submitPod(ctx, run, pod); isRefusal(err) {
			return new(creationRefused(run, v1alpha1.ReasonPodRefused, "pod", err, now)), nil
		} else if err != nil {
			return nil, fmt.Errorf("creating the pod that prepares the claim: %w", err)
		}
	}
	if pod.Status.Phase == corev1.PodSucceeded {
		return nil, nil
	}
	seen.pod, seen.node = pod, nil // the preparer needs no sandbox, so any node will do
	next := awaitPreparer(seen, now)
	return &next, nil
}

// awaitPreparer is the decision for a run whose preparer pod, seen.pod, has not succeeded.
func awaitPreparer(seen observed, now time.Time) decision {
	pod := seen.pod
	if pod.Status.Phase == corev1.PodFailed {
		return stuck(v1alpha1.RunPending, &problem{v1alpha1.ReasonVolumeRefused, fmt.Sprintf(
			"The pod %s could not make the run's claim writable. Delete that pod to try again, or use a storage class that applies fsGroup.", pod.Name)})
	}
	next := withState(v1alpha1.RunPending, v1alpha1.ReasonPodStarting, fmt.Sprintf("The pod %s prepares the run's claim.", pod.Name))
	if held, is := decideUnstarted(seen, now); is {
		next = held
	}
	next.preparing = !misplaced(seen)
	next.replacePreparer = !next.preparing
	return next
}

// removePreparer deletes the preparer pod when it is no longer needed, because the pod would block the deletion of the
// claim.
func (r *Reconciler) removePreparer(ctx context.Context, run *v1alpha1.AgentRun, next decision) error {
	done := run.Status.Attempts > 0 || run.Status.Phase.Final() || suspended(run) || next.replacePreparer
	if run.Spec.Persistence == nil || !done {
		return nil
	}
	pod, err := readPod(ctx, r.Client, run, podspec.PreparerName(run))
	if pod == nil || pod.DeletionTimestamp != nil {
		return err
	}
	if err := r.Client.Delete(ctx, pod, client.Preconditions{UID: &pod.UID}); client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("deleting the pod that prepared the claim: %w", err)
	}
	return nil
}
