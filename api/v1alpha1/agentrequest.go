package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// AgentRequest asks for one run of an AgentTemplate. It is the way in for people and pipelines that may not
// create AgentRuns. It makes exactly one run, and mirrors that run's status.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=areq,categories=gatehouse
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Template",type=string,JSONPath=`.spec.templateRef.name`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Succeeded")].reason`
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=`.status.runName`
// +kubebuilder:printcolumn:name="Pull request",type=string,JSONPath=`.status.pullRequest.url`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Succeeded")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name becomes a label value: shorten it to 63 characters"
type AgentRequest struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says which run to make. Only cancel and ttlSecondsAfterFinished can change once the request exists.
	// +required
	// +kubebuilder:validation:XValidation:rule="has(self.templateRef) ? has(oldSelf.templateRef) && self.templateRef == oldSelf.templateRef : !has(oldSelf.templateRef)",fieldPath=".templateRef",message="is immutable: create a new AgentRequest"
	// +kubebuilder:validation:XValidation:rule="has(self.parameters) ? has(oldSelf.parameters) && self.parameters == oldSelf.parameters : !has(oldSelf.parameters)",fieldPath=".parameters",message="is immutable: create a new AgentRequest"
	// +kubebuilder:validation:XValidation:rule="has(self.continueFrom) ? has(oldSelf.continueFrom) && self.continueFrom == oldSelf.continueFrom : !has(oldSelf.continueFrom)",fieldPath=".continueFrom",message="is immutable: create a new AgentRequest"
	// +kubebuilder:validation:XValidation:rule="self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)",fieldPath=".cancel",message="cannot be taken back: create a new AgentRequest"
	Spec AgentRequestSpec `json:"spec"`

	// status is how far the request's run has come, and its result.
	// +optional
	// +kubebuilder:default={}
	Status AgentRequestStatus `json:"status,omitzero"`
}

// AgentRequestList is a list of AgentRequests.
//
// +kubebuilder:object:root=true
type AgentRequestList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AgentRequest `json:"items"`
}

// AgentRequestSpec names a template and its parameters, or an earlier request to continue.
//
// +kubebuilder:validation:XValidation:rule="has(self.templateRef) || has(self.continueFrom)",message="give templateRef or continueFrom"
type AgentRequestSpec struct {
	// templateRef names the template. A follow-up has that of the request that it continues. Immutable.
	// +optional
	TemplateRef TemplateReference `json:"templateRef,omitzero"`

	// parameters are the values of the template's parameters. Admission checks them against its schema. Immutable.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`

	// continueFrom asks for a follow-up of one of the same person's requests. Immutable.
	// +optional
	ContinueFrom *RequestFollowUp `json:"continueFrom,omitempty"`

	// cancel cancels the run. A requester can cancel only their own. It cannot be taken back.
	// +optional
	Cancel bool `json:"cancel,omitempty"`

	// ttlSecondsAfterFinished deletes the request, with its run, this many seconds after it has ended. Its name can
	// then start a run again. Unset, it stays.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
}

// RequestFollowUp is the next message for the run of a request that has ended.
type RequestFollowUp struct {
	// request is the name of an AgentRequest in this namespace.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Request string `json:"request"`

	// runUID is the UID of that request's run. Admission sets it, so that no later run of that name is continued.
	// +optional
	RunUID types.UID `json:"runUID,omitempty"`

	// message is the follow-up's prompt.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=524288
	Message string `json:"message"`
}

// AgentRequestStatus names a request's run, and repeats that run's status. It stays when the run is deleted.
type AgentRequestStatus struct {
	// observedGeneration is the generation of the spec that this status describes; -1 until the
	// manager has seen the request.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// runName is the name of the request's run.
	// +optional
	RunName string `json:"runName,omitempty"`

	// runUID is the UID of that run. Once it is set, the request never makes another.
	// +optional
	RunUID types.UID `json:"runUID,omitempty"`

	// phase is the run's phase, or Pending while there is no run.
	// +optional
	Phase RunPhase `json:"phase,omitempty"`

	// conditions are the run's, or say why there is no run.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// pendingApproval names the Approval that the run is waiting for.
	// +optional
	PendingApproval string `json:"pendingApproval,omitempty"`

	// output is the run's final answer.
	// +optional
	// +kubebuilder:validation:MaxLength=65536
	Output string `json:"output,omitempty"`

	// result is the answer as JSON, for a template with an outputSchema.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:pruning:PreserveUnknownFields
	Result *runtime.RawExtension `json:"result,omitempty"`

	// pullRequest says what became of the run's pull request.
	// +optional
	PullRequest *PullRequestStatus `json:"pullRequest,omitempty"`

	// usage counts the run's work. It is copied only when the rest of the status changes.
	// +optional
	Usage Usage `json:"usage,omitzero"`

	// completionTime is when the request reached its final phase.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`
}

// RequestLabel holds the name of the AgentRequest on its run.
const RequestLabel = "gatehouse.dev/request"
