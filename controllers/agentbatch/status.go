package agentbatch

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// usageEvery spaces the writes that have only usage to tell.
const usageEvery = 5 * time.Second

// write stores the batch's status, or fails with a conflict if the batch has changed since it was read.
func (p *pass) write(ctx context.Context, before *v1alpha1.AgentBatchStatus, state runstatus.State) error {
	b, status, now := p.batch, &p.batch.Status, metav1.Now()
	status.ObservedGeneration, status.Phase = b.Generation, state.Phase
	if state.SetConditions(&status.Conditions, b.Generation, now.Time); state.Phase.Final() {
		status.CompletionTime = cmp.Or(status.CompletionTime, &now)
	}
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	if wait := usageEvery - now.Sub(p.written); wait > 0 && equality.Semantic.DeepEqual(withoutUsage(before), withoutUsage(status)) {
		p.recheckWithin(wait)
		return nil
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": b.ResourceVersion},
		{"op": "add", "path": "/status", "value": status},
	})
	stored := metadataOf(b)
	if err == nil {
		err = p.Client.Status().Patch(ctx, stored, client.RawPatch(types.JSONPatchType, patch))
	}
	if err != nil {
		p.newest = "" // it may have been stored all the same
		return fmt.Errorf("writing the batch's status: %w", err)
	}
	p.newest, p.replaced, p.written = stored.ResourceVersion, b.ResourceVersion, now.Time
	runstatus.RecordEvent(p.Events, b, runstatus.FromConditions(before.Phase, before.Conditions), runstatus.FromConditions(status.Phase, status.Conditions))
	return nil
}

func withoutUsage(status *v1alpha1.AgentBatchStatus) *v1alpha1.AgentBatchStatus {
	status = status.DeepCopy()
	status.Usage = v1alpha1.BatchUsage{}
	for i := range status.Runs {
		status.Runs[i].Usage = v1alpha1.BatchUsage{}
	}
	return status
}
