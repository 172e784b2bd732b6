package agentrequest

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/requestrun"
	"gatehouse.dev/gatehouse/internal/resource/owned"
)

// requestOfRun returns the request that may have a run. An orphaned run has no owner, and a restored one only its label.
func requestOfRun(_ context.Context, run client.Object) []ctrl.Request {
	name := cmp.Or(owned.Origin(run)[v1alpha1.RequestLabel], run.GetLabels()[v1alpha1.RequestLabel])
	if owner := metav1.GetControllerOfNoCopy(run); owner != nil && owner.Kind == v1alpha1.AgentRequestKind {
		name = owner.Name
	}
	if name == "" {
		return nil
	}
	return []ctrl.Request{{NamespacedName: client.ObjectKey{Namespace: run.GetNamespace(), Name: name}}}
}

// findRun returns the run of an unfinished request, or nil if it has none. It reads from the API server, because the cache
// may lag, and drops the answer of a finished run.
func (r *Reconciler) findRun(ctx context.Context, request *v1alpha1.AgentRequest) (*v1alpha1.AgentRun, error) {
	status, names := &request.Status, runNames(request)
	if status.Phase.Final() {
		return nil, nil
	} else if status.RunUID != "" {
		names = []string{status.RunName}
	}
	for _, name := range names {
		run := &v1alpha1.AgentRun{}
		switch err := r.APIReader.Get(ctx, client.ObjectKey{Namespace: request.Namespace, Name: name}, run); {
		case apierrors.IsNotFound(err):
		case err != nil:
			return nil, fmt.Errorf("reading the request's run: %w", err)
		case run.UID == status.RunUID, status.RunUID == "" && wasMadeFor(request, run):
			return run, nil
		}
	}
	if v1alpha1.Restored(request) {
		return r.adoptRestoredRun(ctx, request)
	}
	return nil, nil
}

// wasMadeFor reports whether the manager created a run for a request. Whoever creates a run can give it an owner, but no origin.
func wasMadeFor(request *v1alpha1.AgentRequest, run *v1alpha1.AgentRun) bool {
	return metav1.IsControlledBy(run, request) && owned.Origin(run)[v1alpha1.RequestLabel] == request.Name
}

// adoptRestoredRun returns the run that was restored with a request, or nil, and makes the request its owner. Both must
// have the same creator, or a made-up copy would let a requester cancel and continue another person's run.
func (r *Reconciler) adoptRestoredRun(ctx context.Context, request *v1alpha1.AgentRequest) (*v1alpha1.AgentRun, error) {
	var runs v1alpha1.AgentRunList
	labelled := client.MatchingLabels{v1alpha1.RequestLabel: request.Name, v1alpha1.TemplateLabel: request.Spec.TemplateRef.Name}
	if err := r.Client.List(ctx, &runs, client.InNamespace(request.Namespace), labelled); err != nil {
		return nil, fmt.Errorf("looking for the restored run: %w", err)
	}
	creator := request.Annotations[v1alpha1.CreatorAnnotation]
	i := slices.IndexFunc(runs.Items, func(run v1alpha1.AgentRun) bool {
		owner := metav1.GetControllerOfNoCopy(&run)
		return creator != "" && run.Annotations[v1alpha1.CreatorAnnotation] == creator && run.DeletionTimestamp == nil &&
			(owner == nil || owner.Kind == v1alpha1.AgentRequestKind && owner.Name == request.Name)
	})
	if i < 0 {
		return nil, nil
	}
	run, owner := &runs.Items[i], metav1.NewControllerRef(request, v1alpha1.GroupVersion.WithKind(v1alpha1.AgentRequestKind))
	adopt := map[string]any{"metadata": map[string]any{"uid": run.UID, "ownerReferences": []any{owner}}}
	if err := r.patch(ctx, run, adopt); err != nil {
		return nil, fmt.Errorf("adopting the restored run: %w", err)
	}
	return run, nil
}

// createRun renders the template as it is now, and creates the run. Nothing of the request's metadata but its creator
// reaches the run.
func (r *Reconciler) createRun(ctx context.Context, request *v1alpha1.AgentRequest) (decision, error) {
	rendered, errs, err := requestrun.Render(ctx, r.APIReader, request)
	if missing, isMissing := errors.AsType[*requestrun.NoTemplateError](err); isMissing {
		return stuck(v1alpha1.ReasonTemplateNotFound, "The request waits for its template: "+missing.Error()+"."), nil
	} else if err != nil {
		return decision{}, err
	}
	if len(errs) > 0 {
		return ended(v1alpha1.RunFailed, v1alpha1.ReasonInvalid, "No run can be made of this request any more: "+errs.ToAggregate().Error()), nil
	}
	names, err := r.namesToTry(ctx, request)
	if err != nil {
		return decision{}, err
	}
	origin := map[string]string{v1alpha1.RequestLabel: request.Name, v1alpha1.TemplateLabel: request.Spec.TemplateRef.Name}
	for _, name := range names {
		run := &v1alpha1.AgentRun{ObjectMeta: owned.FromTemplate(request, v1alpha1.AgentRequestKind, name, rendered.Metadata, origin), Spec: rendered.Spec}
		owned.SetOrigin(&run.ObjectMeta, origin)
		if err = r.Client.Create(ctx, run); err == nil {
			return withRun(run), nil
		}
		if !apierrors.IsAlreadyExists(err) {
			break
		}
		// An earlier create that timed out may have arrived since findRun.
		if own, err := r.findRun(ctx, request); own != nil || err != nil {
			return decide(request, own), err
		}
	}
	return decideRefused(err), nil
}

// cancelRun cancels a request's run in the name of whoever cancelled the request.
func (r *Reconciler) cancelRun(ctx context.Context, request *v1alpha1.AgentRequest, run *v1alpha1.AgentRun) error {
	const key = v1alpha1.CancelledByAnnotation
	err := r.patch(ctx, run, map[string]any{
		"metadata": map[string]any{"uid": run.UID, "annotations": map[string]string{key: request.Annotations[key]}},
		"spec":     map[string]bool{"cancel": true},
	})
	if client.IgnoreNotFound(err) != nil {
		return fmt.Errorf("cancelling the request's run: %w", err)
	}
	return nil
}

func (r *Reconciler) patch(ctx context.Context, run *v1alpha1.AgentRun, change map[string]any) error {
	encoded, err := json.Marshal(change)
	if err != nil {
		return err
	}
	return r.Client.Patch(ctx, run, client.RawPatch(types.MergePatchType, encoded))
}
