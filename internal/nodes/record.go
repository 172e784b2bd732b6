package nodes

import (
	"encoding/json"

	corev1 "k8s.io/api/core/v1"
)

// Annotation holds a node's Record, as JSON.
const Annotation = "gatehouse.dev/sandboxes"

// Outcome is how a proof ended.
type Outcome string

// Failed says that the sandbox does not work on the node.
const Failed Outcome = "Failed"

// Record is what was proved on a node.
type Record struct {
	Bubblewrap Proof `json:"bubblewrap,omitzero"`
}

// Proof is the result of trying one sandbox.
type Proof struct {
	Outcome Outcome `json:"outcome"`
	Message string  `json:"message,omitempty"`
}

// Read returns a node's record, which is empty if it has none that can be read.
func Read(node *corev1.Node) Record {
	var record Record
	if json.Unmarshal([]byte(node.Annotations[Annotation]), &record) != nil {
		return Record{}
	}
	return record
}
