package agentschedule

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/objectcache"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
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
	slices.SortFunc(all, byAge)
	return all, err
}

// byAge orders children oldest first. The name of one that a person started does not hold its time.
func byAge(a, b child) int {
	return cmp.Or(a.GetCreationTimestamp().Compare(b.GetCreationTimestamp().Time), strings.Compare(a.GetName(), b.GetName()))
}

// childOf copies the name and the state of a run or a batch.
func childOf(object client.Object) child {
	identity := metav1.ObjectMeta{Namespace: object.GetNamespace(), Name: object.GetName(), UID: object.GetUID(), CreationTimestamp: object.GetCreationTimestamp()}
	if run, isRun := object.(*v1alpha1.AgentRun); isRun {
		state := runstatus.Of(run)
		return child{&v1alpha1.AgentRun{ObjectMeta: identity}, state.Phase, run.Status.CompletionTime.DeepCopy(), state.Reason, state.Message}
	}
	status := &object.(*v1alpha1.AgentBatch).Status
	state := runstatus.FromConditions(status.Phase, status.Conditions)
	return child{&v1alpha1.AgentBatch{ObjectMeta: identity}, state.Phase, status.CompletionTime.DeepCopy(), state.Reason, state.Message}
}
