// Package objectcache configures the manager's informer cache: the indexes and the lookups that use them, the
// transforms that keep cached objects small, and a delay for update events.
package objectcache

import (
	"context"
	"errors"
	"fmt"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/manager/record"
)

const (
	runByPod             = "pod"
	runByPolicy          = "policy"
	approvalByRun        = "run"
	runByUnfinished      = "unfinished"
	approvalByAwaitedRun = "awaitedRun"
	byOwner              = "owner"
)

// AddIndexes adds the indexes to a cache.
func AddIndexes(ctx context.Context, cache client.FieldIndexer) error {
	return errors.Join(
		addIndex(ctx, cache, &v1alpha1.AgentRun{}, runByPod, func(run *v1alpha1.AgentRun) (string, bool) {
			return string(run.Status.PodUID), run.Status.PodUID != ""
		}),
		addIndex(ctx, cache, &v1alpha1.AgentRun{}, runByPolicy, func(run *v1alpha1.AgentRun) (string, bool) {
			if run.Spec.PolicyRef == nil || run.Status.Phase.Final() {
				return "", false
			}
			return run.Spec.PolicyRef.Name, true
		}),
		addIndex(ctx, cache, &v1alpha1.AgentRun{}, runByUnfinished, func(run *v1alpha1.AgentRun) (string, bool) {
			return "true", !run.Status.Phase.Final()
		}),
		addIndex(ctx, cache, &v1alpha1.AgentRun{}, byOwner, ownerOf),
		addIndex(ctx, cache, &v1alpha1.AgentBatch{}, byOwner, ownerOf),
		addIndex(ctx, cache, &v1alpha1.Approval{}, approvalByRun, func(a *v1alpha1.Approval) (string, bool) {
			return string(a.Spec.Request.RunUID), a.Phase() == v1alpha1.ApprovalPending
		}),
		addIndex(ctx, cache, &v1alpha1.Approval{}, approvalByAwaitedRun, func(a *v1alpha1.Approval) (string, bool) {
			return string(a.Spec.Request.RunUID), a.Spec.Decision == "" || record.NeedsTrim(a)
		}),
	)
}

func ownerOf[T client.Object](object T) (string, bool) {
	if owner := metav1.GetControllerOfNoCopy(object); owner != nil {
		return string(owner.UID), true
	}
	return "", false
}

// ListOwned lists the runs or the batches of an owner. The objects belong to the cache, and must not be changed.
func ListOwned(ctx context.Context, cache client.Reader, owner client.Object, list client.ObjectList) error {
	err := cache.List(ctx, list, client.InNamespace(owner.GetNamespace()), client.MatchingFields{byOwner: string(owner.GetUID())}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return fmt.Errorf("listing what %s owns: %w", owner.GetName(), err)
	}
	return nil
}

func addIndex[T client.Object](ctx context.Context, cache client.FieldIndexer, kind T, name string, key func(T) (string, bool)) error {
	return cache.IndexField(ctx, kind, name, func(object client.Object) []string {
		if value, indexed := key(object.(T)); indexed {
			return []string{value}
		}
		return nil
	})
}

// RunOfPod returns the run whose status names a pod, or nil.
func RunOfPod(ctx context.Context, cache client.Reader, namespace string, pod types.UID) (*v1alpha1.AgentRun, error) {
	found, err := listRuns(ctx, cache, namespace, runByPod, string(pod))
	if len(found) != 1 {
		return nil, err
	}
	return &found[0], nil
}

// RunsUnderPolicy returns the unfinished runs that refer to a ToolPolicy.
func RunsUnderPolicy(ctx context.Context, cache client.Reader, policy client.Object) ([]v1alpha1.AgentRun, error) {
	return listRuns(ctx, cache, policy.GetNamespace(), runByPolicy, policy.GetName())
}

// UnfinishedRuns returns the unfinished runs in a namespace, or in all if that is "".
func UnfinishedRuns(ctx context.Context, cache client.Reader, namespace string) ([]v1alpha1.AgentRun, error) {
	return listRuns(ctx, cache, namespace, runByUnfinished, "true")
}

// PendingApprovals returns a run's pending Approvals, of which there is at most one while it runs.
func PendingApprovals(ctx context.Context, cache client.Reader, run client.Object) ([]v1alpha1.Approval, error) {
	var list v1alpha1.ApprovalList
	if err := cache.List(ctx, &list, client.InNamespace(run.GetNamespace()), client.MatchingFields{approvalByRun: string(run.GetUID())}); err != nil {
		return nil, fmt.Errorf("listing pending approvals: %w", err)
	}
	return list.Items, nil
}

// ApprovalsAwaitingEnd returns a run's Approvals that change when it ends or is deleted: those that are undecided, or not
// yet trimmed. The objects belong to the cache, and must not be changed.
func ApprovalsAwaitingEnd(ctx context.Context, cache client.Reader, run client.Object) ([]v1alpha1.Approval, error) {
	var list v1alpha1.ApprovalList
	err := cache.List(ctx, &list, client.InNamespace(run.GetNamespace()), client.MatchingFields{approvalByAwaitedRun: string(run.GetUID())}, client.UnsafeDisableDeepCopy)
	if err != nil {
		return nil, fmt.Errorf("listing the run's approvals: %w", err)
	}
	return list.Items, nil
}

func listRuns(ctx context.Context, cache client.Reader, namespace, index, value string) ([]v1alpha1.AgentRun, error) {
	var list v1alpha1.AgentRunList
	if err := cache.List(ctx, &list, client.InNamespace(namespace), client.MatchingFields{index: value}); err != nil {
		return nil, fmt.Errorf("listing runs by %s: %w", index, err)
	}
	return list.Items, nil
}
