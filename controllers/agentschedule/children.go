package agentschedule

import (
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
)

// children returns what the schedule has started, oldest first.
func (r *Reconciler) children(ctx context.Context, s *v1alpha1.AgentSchedule) (all []child, err error) {
	var runs v1alpha1.AgentRunList
	var batches v1alpha1.AgentBatchList
	err = errors.Join(objectcache.ListOwned(ctx, r.Client, s, &runs), objectcache.ListOwned(ctx, r.Client, s, &batches))
	for i := range runs.Items {
		all = append(all, childOf(&runs.Items[i]))
	}
	for i := range batches.Items {
		all = append(all, childOf(&batches.Items[i]))
	}
	for _, name := range s.Status.Active {
		if slices.ContainsFunc(all, func(c child) bool { return c.GetName() == name }) {
			continue
		}
		// The cache may lag, so ask the API server before concluding that the child is gone.
		for _, object := range []client.Object{&v1alpha1.AgentRun{}, &v1alpha1.AgentBatch{}} {
			err = errors.Join(err, client.IgnoreNotFound(r.APIReader.Get(ctx, client.ObjectKey{Namespace: s.Namespace, Name: name}, object)))
			if metav1.IsControlledBy(object, s) {
				all = append(all, childOf(object))
			}
		}
	}
	slices.SortFunc(all, func(a, b child) int { return strings.Compare(a.GetName(), b.GetName()) })
	return all, err
}

// childOf copies the name and the phase of a run or a batch.
func childOf(object client.Object) child {
	identity := metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID()}
	if run, isRun := object.(*v1alpha1.AgentRun); isRun {
		return child{&v1alpha1.AgentRun{ObjectMeta: identity}, run.Status.Phase, run.Status.CompletionTime.DeepCopy()}
	}
	status := &object.(*v1alpha1.AgentBatch).Status
	return child{&v1alpha1.AgentBatch{ObjectMeta: identity}, status.Phase, status.CompletionTime.DeepCopy()}
}
