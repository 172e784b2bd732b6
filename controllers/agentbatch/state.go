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

// batchState is what passes over one unfinished batch leave to the next. A new leader does without it.
type batchState struct {
	uid      types.UID
	template *batch.Template
	items    []v1alpha1.BatchItem

	// newest is the last resourceVersion that is known, and replaced the one before this manager's last write.
	newest, replaced string
	written          time.Time

	// missingSince says since when a listed run is known to be gone, with no word yet of how it ended.
	missingSince map[types.UID]time.Time
	// deleted has the last state of deleted runs, by UID. The watch fills it.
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

// stale reports whether the cache lags behind a batch. An old status would ask for runs that have been
// made, and perhaps deleted, since.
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

// metadataOf stands for a batch in requests whose answer need not hold its items.
func metadataOf(b *v1alpha1.AgentBatch) *metav1.PartialObjectMetadata {
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: v1alpha1.GroupVersion.String(), Kind: v1alpha1.AgentBatchKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: b.Namespace, Name: b.Name},
	}
}
