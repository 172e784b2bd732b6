package batchrerun

import (
	"encoding/json"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

// originAnnotation holds a batch's origin as JSON.
const originAnnotation = "gatehouse.dev/items-origin"

// Origin says where a batch's items came from, so that a rerun can notice a correction.
type Origin struct {
	// Source says how the file is read. It names a ConfigMap only if the user keeps the items in one.
	Source v1alpha1.ItemsSource `json:"source"`
	// Path and Digest are those of a local file. Path is empty for standard input.
	Path   string `json:"path,omitempty"`
	Digest string `json:"digest,omitempty"`
}

func originOf(b *v1alpha1.AgentBatch) (o Origin) {
	// A manifest that was printed and then edited may have an itemsFrom of the user's own beside the annotation.
	err := json.Unmarshal([]byte(b.Annotations[originAnnotation]), &o)
	if from := b.Spec.ItemsFrom; from != nil && (err != nil || !strings.HasPrefix(from.ConfigMapKeyRef.Name, ItemsPrefix(b))) {
		return Origin{Source: *from}
	}
	return o
}

// ItemsPrefix starts the name of the ConfigMap that batch create makes.
func ItemsPrefix(b *v1alpha1.AgentBatch) string { return b.Name + "-file-" }

// Record notes the origin on a new batch.
func (o *Origin) Record(b *v1alpha1.AgentBatch) {
	if *o != (Origin{}) {
		encoded, _ := json.Marshal(o) // Strings always encode.
		metav1.SetMetaDataAnnotation(&b.ObjectMeta, originAnnotation, string(encoded))
	}
}
