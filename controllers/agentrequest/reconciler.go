// Package agentrequest reconciles AgentRequests. The controller creates a run, then names it in the request's status under
// an optimistic lock, and only then does the AgentRun controller start it. A run that the status does not name has
// therefore done nothing, and a request whose status names a run never makes another.
package agentrequest

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/statuswriter"
	"gatehouse.dev/gatehouse/internal/resource/objectsize"
)

const workers = 4

// Reconciler reconciles AgentRequests.
type Reconciler struct {
	Client client.Client
	// APIReader reads from the API server, bypassing the cache.
	APIReader client.Reader
	Events    events.EventRecorder
}

// SetupWithManager watches requests and their runs. It ignores a run's usage, which changes with every turn.
func (r *Reconciler) SetupWithManager(mgr ctrl.Manager) error {
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.AgentRequest{}).
		Watches(&v1alpha1.AgentRun{}, handler.EnqueueRequestsFromMapFunc(requestOfRun), builder.WithPredicates(predicate.Funcs{UpdateFunc: runChanged})).
		WithOptions(controller.Options{MaxConcurrentReconciles: workers}).
		Complete(r)
}

func runChanged(e event.UpdateEvent) bool {
	before, after := e.ObjectOld.(*v1alpha1.AgentRun), e.ObjectNew.(*v1alpha1.AgentRun)
	return before.UID != after.UID || after.DeletionTimestamp != nil || !equality.Semantic.DeepEqual(progressOf(before), progressOf(after))
}

// Reconcile finds or creates a request's run, passes a cancel on to it, and writes the request's status.
func (r *Reconciler) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	cached := &v1alpha1.AgentRequest{}
	if err := r.Client.Get(ctx, req.NamespacedName, cached); err != nil || cached.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if cached.Status.Phase.Final() && cached.Status.ObservedGeneration == cached.Generation {
		return r.expire(ctx, cached)
	}
	// Bypass the cache: with a stale status, a run that has since been deleted would be created again.
	before := &v1alpha1.AgentRequest{}
	if err := r.APIReader.Get(ctx, req.NamespacedName, before); err != nil || before.DeletionTimestamp != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	run, err := r.findRun(ctx, before)
	if err != nil {
		return ctrl.Result{}, err
	}

	request, now := before.DeepCopy(), time.Now()
	next := decide(request, run)
	if next.createRun {
		next, err = r.createRun(ctx, request)
	} else if next.cancelRun {
		err = r.cancelRun(ctx, request, run)
	}
	if err != nil {
		return ctrl.Result{}, err
	}
	next.apply(request, now)
	if log := logr.FromContextOrDiscard(ctx).V(1); log.Enabled() {
		log.Info("Decided the request's state", "phase", request.Status.Phase, "reason", stateOf(request).Reason, "runName", request.Status.RunName)
	}
	if err := r.write(ctx, before, request); err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return ctrl.Result{}, err // after a conflict, the watch event of the newer version requeues the request
	}
	return ctrl.Result{RequeueAfter: next.retryAfter(request, now)}, nil
}

func (r *Reconciler) write(ctx context.Context, before, request *v1alpha1.AgentRequest) error {
	if !worthWriting(before.Status, request.Status) {
		return nil
	}
	// A merge patch would drop each null in status.result.
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": before.ResourceVersion},
		{"op": "add", "path": "/status", "value": request.Status},
	})
	if err == nil {
		err = r.Client.Status().Patch(ctx, request, client.RawPatch(types.JSONPatchType, patch))
	}
	if objectsize.Exceeded(err) && request.Status.Result != nil {
		dropResult(&request.Status)
		return r.write(ctx, before, request)
	}
	if err != nil {
		return fmt.Errorf("writing the request's status: %w", err)
	}
	// The run has Events of its own for what happens between its creation and its end.
	if before.Status.RunUID == "" || request.Status.Phase.Final() {
		statuswriter.RecordEvent(r.Events, request, stateOf(before), stateOf(request))
	}
	return nil
}

// expire deletes a finished request once its TTL has passed, unless it has changed since it was read.
func (r *Reconciler) expire(ctx context.Context, request *v1alpha1.AgentRequest) (ctrl.Result, error) {
	ttl, ended := request.Spec.TTLSecondsAfterFinished, request.Status.CompletionTime
	if ttl == nil || ended == nil {
		return ctrl.Result{}, nil
	}
	if left := time.Until(ended.Add(time.Duration(*ttl) * time.Second)); left > 0 {
		return ctrl.Result{RequeueAfter: left}, nil
	}
	err := r.Client.Delete(ctx, request, client.Preconditions{UID: &request.UID, ResourceVersion: &request.ResourceVersion})
	if err != nil && !apierrors.IsConflict(err) && !apierrors.IsNotFound(err) {
		return ctrl.Result{}, fmt.Errorf("deleting the request after its TTL: %w", err)
	}
	return ctrl.Result{}, nil
}
