// Package statuswriter stores a run's status, and records the Event of a new state. Both the reconciler and the gateway
// write a run's status through it.
package statuswriter

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// Writer stores the status of runs.
type Writer struct {
	Client client.Client
	Events events.EventRecorder
	// Count is called for each change that was stored, to update metrics.
	Count func(before, after *v1alpha1.AgentRun)
}

// Write stores the status of after, if it differs from that of before, and records an Event if the
// reason is new. It fails with a conflict if the run has changed since before was read, so of all
// replicas only one counts a change in its metrics.
func (w Writer) Write(ctx context.Context, before, after *v1alpha1.AgentRun) error {
	if equality.Semantic.DeepEqual(before.Status, after.Status) {
		return nil
	}
	if err := w.Client.Status().Patch(ctx, after, statusPatch(before, after)); err != nil {
		return fmt.Errorf("writing the run's status: %w", err)
	}
	w.Count(before, after)
	RecordEvent(w.Events, after, runstatus.Of(before), runstatus.Of(after))
	return nil
}

// RecordEvent records an Event if the reason of an object's state is new.
func RecordEvent(recorder events.EventRecorder, object client.Object, before, after runstatus.State) {
	// PodStarting gets no Event: the pod has Events of its own, and each Event costs a write and stays in the recorder's
	// memory for minutes.
	if after.Reason == before.Reason || after.Reason == v1alpha1.ReasonPodStarting {
		return
	}
	kind := corev1.EventTypeNormal
	if after.Stuck || after.Phase == v1alpha1.RunFailed {
		kind = corev1.EventTypeWarning
	}
	recorder.Eventf(object, nil, kind, after.Reason, "Run", "%s", after.Message)
}

// statusPatch returns a JSON patch that sets the fields of the status that differ. A merge patch would drop each null in
// status.result, and an update would drop the fields that only a newer release knows.
func statusPatch(before, after *v1alpha1.AgentRun) client.Patch {
	operations := []map[string]any{{"op": "replace", "path": "/metadata/resourceVersion", "value": before.ResourceVersion}}
	old, current := fieldsOf(before.Status), fieldsOf(after.Status)
	for name, value := range current {
		if !bytes.Equal(value, old[name]) {
			operations = append(operations, map[string]any{"op": "add", "path": "/status/" + name, "value": value})
		}
	}
	for name := range old {
		if current[name] == nil {
			// Removing a field that another writer has removed would fail as invalid. Adding it first makes that a conflict.
			operations = append(operations, map[string]any{"op": "add", "path": "/status/" + name, "value": nil},
				map[string]any{"op": "remove", "path": "/status/" + name})
		}
	}
	patch, _ := json.Marshal(operations) // a status always encodes
	return client.RawPatch(types.JSONPatchType, patch)
}

func fieldsOf(status v1alpha1.AgentRunStatus) (fields map[string]json.RawMessage) {
	encoded, _ := json.Marshal(status)
	_ = json.Unmarshal(encoded, &fields)
	return fields
}
