package agentbatch

import (
	"context"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// store is a client that holds one batch and no runs, and panics on any write.
type store struct {
	client.Client
	batch v1alpha1.AgentBatch
	reads int
}

func (s *store) Get(_ context.Context, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
	s.reads++
	switch object := object.(type) {
	case *v1alpha1.AgentBatch:
		*object = s.batch
	case *metav1.PartialObjectMetadata:
		object.ObjectMeta = s.batch.ObjectMeta
	default:
		return apierrors.NewNotFound(schema.GroupResource{}, key.Name)
	}
	return nil
}

var _ = Describe("With a cache that lags", func() {
	var cache, apiReader *store
	var r *Reconciler
	BeforeEach(func() {
		cache, apiReader = &store{}, &store{}
		cache.batch.Spec.Items, cache.batch.ResourceVersion, apiReader.batch.ResourceVersion = []v1alpha1.BatchItem{{}}, "1", "2"
		r = &Reconciler{Client: cache, APIReader: apiReader}
	})

	It("a new leader creates no run", func(ctx context.Context) {
		Expect(r.Reconcile(ctx, ctrl.Request{})).To(BeZero())
		Expect(apiReader.reads).To(Equal(1))
	})

	It("the leader waits for its own write without reading from the API server", func(ctx context.Context) {
		m := r.stateOf(&cache.batch)
		m.replaced, m.newest = "1", "2"
		Expect(r.Reconcile(ctx, ctrl.Request{})).To(BeZero())
		Expect(apiReader.reads).To(BeZero())
	})

	It("a missing run stays active until its delete event arrives, or the grace period ends", func(ctx context.Context) {
		rc, entry := &reconciliation{Reconciler: r, batchState: r.stateOf(&cache.batch), batch: &cache.batch}, v1alpha1.BatchRun{UID: "gone"}
		Expect(rc.findRun(ctx, entry)).To(HaveField("Status.Phase", BeEmpty()))
		Expect(rc.requeueAfter).To(BeNumerically(">", 0))
		rc.missingSince[entry.UID] = time.Now().Add(-deleteEventGrace)
		Expect(rc.findRun(ctx, entry)).To(BeNil())
		for last, counted := range map[v1alpha1.RunPhase]v1alpha1.RunPhase{v1alpha1.RunSucceeded: v1alpha1.RunSucceeded, v1alpha1.RunRunning: v1alpha1.RunFailed} {
			rc.deleted.Store(entry.UID, &v1alpha1.AgentRun{Status: v1alpha1.AgentRunStatus{Phase: last}})
			Expect(rc.findRun(ctx, entry)).To(HaveField("Status.Phase", counted))
		}
	})

	It("a stale run does not lower the token count", func() {
		t, entry := tracker{AgentBatchStatus: &cache.batch.Status}, &v1alpha1.BatchRun{}
		for _, used := range []int64{10, 30, 20} {
			t.addUsage(entry, v1alpha1.BatchUsage{OutputTokens: used})
		}
		Expect(t.Usage.OutputTokens).To(BeEquivalentTo(30))
	})
})
