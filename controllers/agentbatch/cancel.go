package agentbatch

import (
	"encoding/json"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// cancelPatch returns the merge patch that cancels one of a batch's runs. It names the person who cancelled the batch. If
// the batch stops by itself, admission names the manager.
func cancelPatch(b *v1alpha1.AgentBatch) string {
	patch := map[string]any{"spec": map[string]bool{"cancel": true}}
	if b.Spec.Cancel {
		const key = v1alpha1.CancelledByAnnotation
		patch["metadata"] = map[string]any{"annotations": map[string]string{key: b.Annotations[key]}}
	}
	encoded, _ := json.Marshal(patch) // strings always encode
	return string(encoded)
}
