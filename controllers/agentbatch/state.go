package agentbatch

import (
	"context"
	"fmt"
	"sync"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/batch"
)

// batchState is kept in memory between the reconciles of an unfinished batch. A new leader starts without it.
type batchState struct {
	uid      types.UID
	template *batch.Template
	items    []v1alpha1.BatchItem

	// newest is the batch's latest known resourceVersion. replaced is the version that this manager last overwrote.
	newest, replaced string
	written          time.Time

	// missingSince holds, by UID, when a listed run was first found missing without a delete event.
	missingSince map[types.UID]time.Time
	// deleted holds the last state of deleted runs, by UID. The delete handler fills it.
	deleted sync.Map
}

func (r *Reconciler) stateOf(b *v1alpha1.AgentBatch) *batchState {
	key := client.ObjectKeyFromObject(b)
	if known, ok := r.states.Load(key); ok && known.(*batchState).uid == b.UID {
		return known.(*batchState)
	}
	m := &batchState{uid: b.UID, missingSince: map[types.UID]time.Time{}}
	r.states.Store(key, m)
	return m
}

// stale reports whether the cached batch is out of date. Acting on an old status would create runs again that have
// already been created, and perhaps deleted.
func (r *Reconciler) stale(ctx context.Context, m *batchState, b *v1alpha1.AgentBatch) (bool, error) {
	if b.ResourceVersion != m.newest && b.ResourceVersion != m.replaced {
		latest := metadataOf(b)
		if err := r.APIReader.Get(ctx, client.ObjectKeyFromObject(b), latest); client.IgnoreNotFound(err) != nil {
			return true, fmt.Errorf("reading the batch: %w", err)
		}
		m.newest = latest.ResourceVersion
	}
	return b.ResourceVersion != m.newest, nil
}

// metadataOf returns a metadata-only object for a batch, so that the API server's response omits the items.
func metadataOf(b *v1alpha1.AgentBatch) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.AgentBatchKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.Name, UID: b.UID},
	}
}
