package v1alpha1

import "k8s.io/apimachinery/pkg/types"

// ContinueFrom names the finished run that a follow-up starts from.
type ContinueFrom struct {
	// run is the name of an AgentRun in this namespace. Whoever creates the follow-up must be allowed to read it.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Run string `json:"run"`

	// uid is that run's UID. Admission fills it in, so that a later run of the same name is not taken for it.
	// +optional
	UID types.UID `json:"uid,omitempty"`
}
