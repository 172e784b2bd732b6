package agentrun

import (
	"context"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/event"
	"sigs.k8s.io/controller-runtime/pkg/predicate"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/archivestore"
)

// linkRenewalInterval is one of a link's seven days, so that links outlast a six-day outage of the manager.
const linkRenewalInterval = 24 * time.Hour

// LinkRenewer renews the signed links to the archives in the default store before they expire.
type LinkRenewer struct {
	Client client.Client
	// APIReader reads from the API server, bypassing the cache.
	APIReader client.Reader
	Store     *archivestore.S3
}

// Reconcile renews the link of one run.
func (r *LinkRenewer) Reconcile(ctx context.Context, req ctrl.Request) (ctrl.Result, error) {
	run := &v1alpha1.AgentRun{}
	if err := r.Client.Get(ctx, req.NamespacedName, run); err != nil || run.DeletionTimestamp != nil || !r.Store.Holds(run) {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	if err := r.Store.WriteLink(ctx, r.Client, r.APIReader, run); err != nil && !apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		return ctrl.Result{}, err
	}
	logr.FromContextOrDiscard(ctx).V(1).Info("Renewed the link to the run's archive")
	return ctrl.Result{RequeueAfter: linkRenewalInterval}, nil
}

// SetupWithManager reconciles each run when a leader starts, and when the run's first archive is stored.
func (r *LinkRenewer) SetupWithManager(mgr ctrl.Manager) error {
	holds := func(run client.Object) bool { return r.Store.Holds(run.(*v1alpha1.AgentRun)) }
	changes := predicate.NewPredicateFuncs(holds)
	changes.UpdateFunc = func(e event.UpdateEvent) bool { return holds(e.ObjectNew) && !holds(e.ObjectOld) }
	return ctrl.NewControllerManagedBy(mgr).Named("archivelink").For(&v1alpha1.AgentRun{}, builder.WithPredicates(changes)).Complete(r)
}
