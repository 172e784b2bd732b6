package v1alpha1

import (
	"time"

	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// Persistence is the volume of a run that outlives its pods.
type Persistence struct {
	// size is the size of the volume, at least 16Mi. It holds the workspace, the journal, and the /tmp and
	// home of processes. Defaults to 1Gi.
	// +optional
	// +kubebuilder:validation:XValidation:rule="type(self) == int ? self >= 16777216 : size(self) <= 32 && self.matches('^[0-9.]+[KMGTPkm]?i?$') && quantity(self).compareTo(quantity('16Mi')) >= 0",message="must be a size of at least 16Mi, such as 1Gi"
	Size *resource.Quantity `json:"size,omitempty"`

	// storageClassName names the volume's StorageClass. Defaults to the cluster's default class.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	StorageClassName *string `json:"storageClassName,omitempty"`

	// parkAfter is how long the run keeps its pod while it waits for an Approval. The run gets a new pod once
	// the Approval is decided. Defaults to 2m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('0s')",message="must be a duration, such as 30s, 2m or 1h"
	ParkAfter *metav1.Duration `json:"parkAfter,omitempty"`

	// maxRestarts is how many lost pods are replaced, up to 1000. Parking and suspending do not count. Defaults to 10.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	MaxRestarts *int32 `json:"maxRestarts,omitempty"`
}

// The defaults of Persistence.
const (
	DefaultVolumeSize  = "1Gi"
	DefaultParkAfter   = 2 * time.Minute
	DefaultMaxRestarts = 10
)

// WithDefaults returns the settings with every unset one filled in, except storageClassName.
func (p Persistence) WithDefaults() Persistence {
	if p.Size == nil {
		p.Size = new(resource.MustParse(DefaultVolumeSize))
	}
	if p.ParkAfter == nil {
		p.ParkAfter = &metav1.Duration{Duration: DefaultParkAfter}
	}
	if p.MaxRestarts == nil {
		p.MaxRestarts = new(int32(DefaultMaxRestarts))
	}
	return p
}
