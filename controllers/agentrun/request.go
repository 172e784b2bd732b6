package agentrun

import (
	"context"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// waitsForRequest reports whether a run must wait for its request's status. A new run starts only once that status names
// it, so a request that makes its run again after a crash repeats no work. A run with a TTL stays until that status has its result.
func (r *Reconciler) waitsForRequest(ctx context.Context, run *v1alpha1.AgentRun) (bool, error) {
	owner := metav1.GetControllerOfNoCopy(run)
	// A person's copy of such a run has its owner but no origin, and no request will ever name it.
	isNew := run.Status.Phase == "" && !run.Spec.Cancel && owned.Origin(run).Has(v1alpha1.RequestLabel)
	expires := run.Status.Phase.Final() && run.Spec.TTLSecondsAfterFinished != nil
	if owner == nil || owner.Kind != v1alpha1.AgentRequestKind || !isNew && !expires {
		return false, nil
	}
	request := &v1alpha1.AgentRequest{}
	if err := r.Client.Get(ctx, client.ObjectKey{Namespace: run.Namespace, Name: owner.Name}, request); client.IgnoreNotFound(err) != nil {
		return false, fmt.Errorf("reading the run's request: %w", err)
	}
	named := request.Status.RunUID == run.UID
	if isNew {
		return !named, nil
	}
	return named && !request.Status.Phase.Final(), nil
}

func runOfRequest(_ context.Context, changed client.Object) []ctrl.Request {
	name := changed.(*v1alpha1.AgentRequest).Status.RunName
	if name == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: changed.GetNamespace(), Name: name}}}
}
