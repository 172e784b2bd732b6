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
	"gatehouse.dev/gatehouse/internal/manager/statuswriter"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// usageWriteInterval is the minimum time between status writes that change only the usage.
const usageWriteInterval = 5 * time.Second

// write stores the batch's status, or fails with a conflict if the batch has changed since it was read.
func (rc *reconciliation) write(ctx context.Context, before *v1alpha1.AgentBatchStatus, state runstatus.State) error {
	b, status, now := rc.batch, &rc.batch.Status, metav1.Now()
	status.ObservedGeneration, status.Phase = b.Generation, state.Phase
	state.SetConditions(&status.Conditions, b.Generation, now.Time)
	if state.Phase.Final() {
		status.CompletionTime = cmp.Or(status.CompletionTime, &now)
	}
	if equality.Semantic.DeepEqual(before, status) {
		return nil
	}
	if wait := usageWriteInterval - now.Sub(rc.written); wait > 0 && equality.Semantic.DeepEqual(withoutUsage(before), withoutUsage(status)) {
		rc.requeueWithin(wait)
		return nil
	}
	patch, err := json.Marshal([]map[string]any{
		{"op": "replace", "path": "/metadata/resourceVersion", "value": b.ResourceVersion},
		{"op": "add", "path": "/status", "value": status},
	})
	if err != nil {
		return fmt.Errorf("encoding the batch's status: %w", err)
	}
	stored := metadataOf(b)
	if err := rc.Client.Status().Patch(ctx, stored, client.RawPatch(types.JSONPatchType, patch)); err != nil {
		rc.newest = "" // the write may have succeeded despite the error
		return fmt.Errorf("writing the batch's status: %w", err)
	}
	rc.newest, rc.replaced, rc.written = stored.ResourceVersion, b.ResourceVersion, now.Time
	statuswriter.RecordEvent(rc.Events, b, runstatus.FromConditions(before.Phase, before.Conditions), runstatus.FromConditions(status.Phase, status.Conditions))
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
