package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AgentTemplate is a run with blanks, which an AgentRequest, a batch or a schedule fills in. It lets people use
// keys that they cannot read, under a policy that they cannot choose.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:shortName=atpl,categories=gatehouse
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:printcolumn:name="Model",type=string,JSONPath=`.spec.run.model.name`
// +kubebuilder:printcolumn:name="Policy",type=string,JSONPath=`.spec.run.policyRef.name`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Description",type=string,JSONPath=`.spec.description`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name becomes a label value: shorten it to 63 characters"
type AgentTemplate struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the run and its parameters. A change applies to later requests, and to no run that exists.
	// +required
	Spec AgentTemplateSpec `json:"spec"`
}

// AgentTemplateList is a list of AgentTemplates.
//
// +kubebuilder:object:root=true
type AgentTemplateList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AgentTemplate `json:"items"`
}

// AgentTemplateSpec is a run, and the parameters that it takes.
type AgentTemplateSpec struct {
	// description tells people what the template is for.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Description string `json:"description,omitempty"`

	// parameters is a JSON Schema of type object. Its properties are the parameters, and a request can give no others.
	// Unset, there are none.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`

	// forbidFollowUps refuses the requests that continue a request of this template. A follow-up's message is free
	// text, whatever the parameters allow. Defaults to false.
	// +optional
	ForbidFollowUps bool `json:"forbidFollowUps,omitempty"`

	// runMetadata is given to each run.
	// +optional
	RunMetadata TemplateMetadata `json:"runMetadata,omitzero"`

	// run is the spec of each run. In its texts, {{ params.NAME }} stands for that parameter. A parameter cannot
	// choose a Secret, a policy, an image or a host.
	// +required
	Run AgentRunSpec `json:"run"`
}

// TemplateReference names an AgentTemplate in the same namespace.
type TemplateReference struct {
	// name is the name of the AgentTemplate.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`
}

// TemplateLabel holds the name of the AgentTemplate on the runs that are made from it.
const TemplateLabel = "gatehouse.dev/template"
