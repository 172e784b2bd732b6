// Package agentrun reconciles AgentRuns. It gives each run a pod while the run needs one, reports why a run is stuck,
// and ends a run whose agent cannot end it. An agent that finishes normally reports that through the gateway instead.
// The package also renews the links to archives in the default store.
package agentrun

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
	"gatehouse.dev/gatehouse/internal/manager/queue"
	"gatehouse.dev/gatehouse/internal/manager/statuswriter"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// Reconciler reconciles AgentRuns.
type Reconciler struct {
	Client client.Client
	// APIReader reads from the API server, bypassing the cache.
	APIReader client.Reader
	// Logs reads the logs of pods.
	Logs   corev1client.PodsGetter
	Status statuswriter.Writer
	Pods   podspec.Config
	// CABundle returns the certificates that agents use to verify the gateway.
	CABundle func(context.Context) ([]byte, error)
	Limits   queue.Limits
	// DefaultStore says that runs which name no S3 store use the installation's.
	DefaultStore bool

	informers    cache.Informers
	slots        *queue.Queue
	stale        staleVersions
	burst        burst
	disruptions  disruptionLog
	leading      sync.Once
	leadingSince time.Time
}

// Reconcile observes a run, decides what to do, writes the run's status, and then updates or deletes its pod.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	before := &v1alpha1.AgentRun{}
	err := r.Client.Get(ctx, req.NamespacedName, before)
	r.stale.forgetUnless(req.NamespacedName, before.ResourceVersion)
	if r.stale.has(req.NamespacedName) {
		return ctrl.Result{}, nil
	}
	if held, found := r.burst.statusOf(req.NamespacedName, before); found {
		return r.writeHeldStatus(ctx, before, held)
	}
	if err != nil || before.DeletionTimestamp != nil {
		r.disruptions.forget(req.NamespacedName)
		r.slots.Release(req.NamespacedName)
		r.slots.SetArchive(req.NamespacedName, queue.Archive{})
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if waits, err := r.waitsForBatch(ctx, before); waits || err != nil {
		return ctrl.Result{}, err
	}
	if waits, err := r.waitsForRequest(ctx, before); waits || err != nil {
		return ctrl.Result{}, err
	}
	seen, err := r.observe(ctx, before)
	if err != nil {
		return ctrl.Result{}, err
	}

	run, now := before.DeepCopy(), time.Now()
	next := decide(run, seen, now)
	switch {
	case next.deleteRun:
		next.log(ctx, run)
		return ctrl.Result{}, r.deleteExpired(ctx, run)
	case next.createPod:
		if next, err = r.createPodOrQueue(ctx, run, seen, now); err != nil {
			return ctrl.Result{}, err
		}
	case next.state.Phase.Final() && !run.Status.Phase.Final(), endedWithOnlySnapshot(run) && seen.pod != nil && (next.deletePod || podEnded(seen.pod)):
		r.recoverJournal(ctx, run, seen.pod, next.state)
	}
	next = r.deleteStaleParts(ctx, run, next)
	next.log(ctx, run)
	next.apply(run, now)
	if wait := runstatus.UntilStalled(run.Status.Conditions, now); wait > 0 {
		next = next.requeueWithin(wait)
	}
	r.syncSlot(run, next)
	if before.Status.Phase == "" && run.Status.PodName != "" && r.burst.hold(run, now) {
		return recheckHeldStatus, nil
	}
	switch err := r.Status.Write(ctx, before, run); {
	case apierrors.IsConflict(err), apierrors.IsNotFound(err):
		return ctrl.Result{}, nil // the watch event of the newer version requeues the object
	case err != nil:
		return ctrl.Result{}, err
	}
	r.stale.record(before, run)
	if err := errors.Join(r.syncPod(ctx, seen.pod, next), r.removePreparer(ctx, run, next)); err != nil {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: next.requeueAfter}, nil
}

// recheckHeldStatus has a priority, so that a pod which is starting does not wait behind the new runs of the burst.
var recheckHeldStatus = ctrl.Result{RequeueAfter: time.Second, Priority: new(1)}

// writeHeldStatus writes the status that a burst has held back, once it can wait no longer.
func (r *Reconciler) writeHeldStatus(ctx context.Context, before *v1alpha1.AgentRun, held heldStatus) (ctrl.Result, error) {
	pod, err := readPod(ctx, r.Client, before, held.status.PodName)
	if err != nil {
		return ctrl.Result{}, err
	}
	if r.burst.canWait(held, before, pod, time.Now()) {
		return recheckHeldStatus, nil
	}
	run := before.DeepCopy()
	held.status.DeepCopyInto(&run.Status)
	// The watch event of this write, or of the one that it conflicts with, requeues the run.
	if err := r.Status.Write(ctx, before, run); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return ctrl.Result{}, err
	}
	r.stale.record(before, run)
	return ctrl.Result{}, nil
}

// deleteExpired deletes a run whose TTL has passed, unless the run has changed since it was read.
func (r *Reconciler) deleteExpired(ctx context.Context, run *v1alpha1.AgentRun) error {
	err := r.Client.Delete(ctx, run, client.Preconditions{UID: &run.UID, ResourceVersion: &run.ResourceVersion})
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return fmt.Errorf("deleting the run after its TTL: %w", err)
	}
	return nil
}
