package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AgentBatch runs one template for each of many items, a few at a time. Like a run, it runs once.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=abatch,categories=gatehouse
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Total",type=integer,JSONPath=`.status.total`
// +kubebuilder:printcolumn:name="Active",type=integer,JSONPath=`.status.active`
// +kubebuilder:printcolumn:name="Asking",type=integer,JSONPath=`.status.awaitingApproval`
// +kubebuilder:printcolumn:name="Succeeded",type=integer,JSONPath=`.status.succeeded`
// +kubebuilder:printcolumn:name="Failed",type=integer,JSONPath=`.status.failed`
// +kubebuilder:printcolumn:name="Changed",type=integer,JSONPath=`.status.filesChanged`
// +kubebuilder:printcolumn:name="Unanswered",type=integer,JSONPath=`.status.unanswered`
// +kubebuilder:printcolumn:name="Cost",type=string,JSONPath=`.status.usage.cost`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Succeeded")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name becomes a label value: shorten it to 63 characters"
// +kubebuilder:validation:XValidation:rule=`!(oldSelf.?status.?phase.orValue("") in ["Succeeded", "Failed", "Cancelled"]) || (self.spec.?limits.?tokens.orValue(0) == oldSelf.spec.?limits.?tokens.orValue(0) && (self.spec.?limits.?cost.hasValue() ? oldSelf.spec.?limits.?cost.hasValue() && self.spec.limits.cost == oldSelf.spec.limits.cost : !oldSelf.spec.?limits.?cost.hasValue()))`,fieldPath=".spec.limits",message="cannot change, as the batch has ended and does not start again: print a new one with kubectl gatehouse batch rerun NAME --items failed,unstarted --dry-run=client -o yaml, set it there, and apply that"
// +kubebuilder:validation:XValidation:rule=`!(oldSelf.?status.?phase.orValue("") in ["Succeeded", "Failed", "Cancelled"]) || (self.spec.?retries.orValue(0) == oldSelf.spec.?retries.orValue(0))`,fieldPath=".spec.retries",message="cannot change, as the batch has ended and does not start again: print a new one with kubectl gatehouse batch rerun NAME --items failed,unstarted --dry-run=client -o yaml, set it there, and apply that"
// +kubebuilder:validation:XValidation:rule=`!(oldSelf.?status.?phase.orValue("") in ["Succeeded", "Failed", "Cancelled"]) || (self.spec.?maxFailed.orValue(-1) == oldSelf.spec.?maxFailed.orValue(-1))`,fieldPath=".spec.maxFailed",message="cannot change, as the batch has ended and does not start again: print a new one with kubectl gatehouse batch rerun NAME --items failed,unstarted --dry-run=client -o yaml, set it there, and apply that"
type AgentBatch struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the work. Its template and its items cannot change once the batch exists.
	// +required
	// +kubebuilder:validation:XValidation:rule="has(self.template) ? has(oldSelf.template) && self.template == oldSelf.template : !has(oldSelf.template)",fieldPath=".template",message="is immutable: create a new AgentBatch"
	// +kubebuilder:validation:XValidation:rule="has(self.templateRef) ? has(oldSelf.templateRef) && self.templateRef == oldSelf.templateRef : !has(oldSelf.templateRef)",fieldPath=".templateRef",message="is immutable: create a new AgentBatch"
	// +kubebuilder:validation:XValidation:rule="has(self.parameters) ? has(oldSelf.parameters) && self.parameters == oldSelf.parameters : !has(oldSelf.parameters)",fieldPath=".parameters",message="is immutable: create a new AgentBatch"
	// +kubebuilder:validation:XValidation:rule="has(self.items) ? has(oldSelf.items) && self.items == oldSelf.items : !has(oldSelf.items)",fieldPath=".items",message="is immutable: create a new AgentBatch"
	// +kubebuilder:validation:XValidation:rule="has(self.itemsFrom) ? has(oldSelf.itemsFrom) && self.itemsFrom == oldSelf.itemsFrom : !has(oldSelf.itemsFrom)",fieldPath=".itemsFrom",message="is immutable: create a new AgentBatch"
	// +kubebuilder:validation:XValidation:rule="self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)",fieldPath=".cancel",message="cannot be taken back: create a new AgentBatch"
	Spec AgentBatchSpec `json:"spec"`

	// status is how far the batch has come.
	// +optional
	// +kubebuilder:default={}
	Status AgentBatchStatus `json:"status,omitzero"`
}

// AgentBatchList is a list of AgentBatches.
//
// +kubebuilder:object:root=true
type AgentBatchList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AgentBatch `json:"items"`
}

// AgentBatchSpec is a template, the items to run it for, and the bounds of the whole.
//
// +kubebuilder:validation:XValidation:rule="has(self.items) != has(self.itemsFrom)",message="give either items or itemsFrom"
// +kubebuilder:validation:XValidation:rule="has(self.template) != has(self.templateRef)",message="give either template or templateRef"
// +kubebuilder:validation:XValidation:rule="has(self.templateRef) || !has(self.parameters)",fieldPath=".parameters",message="needs templateRef"
type AgentBatchSpec struct {
	// template is each item's run. In its texts, {{ item.KEY }} stands for that value of the item.
	// +optional
	Template RunTemplate `json:"template,omitzero"`

	// templateRef names an AgentTemplate, in place of template. Each item gives the parameters of its run. The batch
	// keeps the AgentTemplate as it was at the start.
	// +optional
	TemplateRef *TemplateReference `json:"templateRef,omitempty"`

	// parameters are the values, for templateRef, that all items share. An item's own value wins.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`

	// items lists the inputs, one for each run. If items have the key "name", its values must be unique.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=10000
	Items []BatchItem `json:"items,omitzero"`

	// itemsFrom reads the items from a ConfigMap, once, when the batch starts.
	// +optional
	ItemsFrom *ItemsSource `json:"itemsFrom,omitempty"`

	// parallelism is how many runs may work at a time, up to 1000. Defaults to 10.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000
	Parallelism int32 `json:"parallelism,omitempty"`

	// maxWaiting is how many runs may wait for a person without counting towards parallelism, up to 1000. After the
	// decision, such a run goes on when there is room. With 0, every unfinished run counts. Unset, 50 may wait in a
	// pod, but no more than half of the active runs that the chart allows the namespace, and 500 in all if they can park.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000
	MaxWaiting *int32 `json:"maxWaiting,omitempty"`

	// retries is how often an item whose run fails is run again, up to 100. That may repeat its effects. A run
	// that ended as NotDone or Unanswered is not retried, as the next would meet the same refusals. Nor is one whose
	// pull request a policy, a person or the forge refused. Defaults to 0.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Retries int32 `json:"retries,omitempty"`

	// maxFailed is how many items may fail. Once more items have failed, no further run starts. Unset, all items are run.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000
	MaxFailed *int32 `json:"maxFailed,omitempty"`

	// limits bounds all runs together.
	// +optional
	Limits BatchLimits `json:"limits,omitzero"`

	// suspend starts no further run, and suspends those under way, until it is false again.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// cancel starts no further run, and cancels those under way. It cannot be taken back.
	// +optional
	Cancel bool `json:"cancel,omitempty"`
}

// DefaultParallelism is the parallelism of a batch that sets none.
const DefaultParallelism = 10

// The limits on the waiting runs of a batch that sets no maxWaiting.
const (
	defaultWaitingInPods = 50
	defaultWaitingInAll  = 500
)

// WaitingLimits returns how many runs may wait without counting towards parallelism, and how many of those may have a pod.
func (s *AgentBatchSpec) WaitingLimits() (all, inPods int) {
	switch {
	case s.MaxWaiting != nil:
		return int(*s.MaxWaiting), int(*s.MaxWaiting)
	case s.Template.Spec.Persistence != nil:
		return defaultWaitingInAll, defaultWaitingInPods
	}
	return defaultWaitingInPods, defaultWaitingInPods
}

// BatchItem holds the values of one run's placeholders.
type BatchItem map[string]string

// RunTemplate describes the runs that a batch or a schedule creates.
type RunTemplate struct {
	// metadata is given to each run.
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`

	// spec is the spec of each run.
	// +required
	Spec AgentRunSpec `json:"spec"`
}

// TemplateMetadata is what a template may say of an object's metadata.
type TemplateMetadata struct {
	// labels are added to Gatehouse's own, which cannot be replaced.
	// +optional
	Labels map[string]string `json:"labels,omitzero"`

	// annotations are added to Gatehouse's own, which cannot be replaced.
	// +optional
	Annotations map[string]string `json:"annotations,omitzero"`
}

// ItemsSource is a file of items.
type ItemsSource struct {
	// configMapKeyRef selects the file, in this namespace. The batch waits while it is missing or invalid.
	// +required
	ConfigMapKeyRef ConfigMapKeyReference `json:"configMapKeyRef"`

	// digest is the checksum that the file must have, as sha256:HEX. The batch waits while the file has another.
	// +optional
	// +kubebuilder:validation:Pattern=`^sha256:[0-9a-f]{64}$`
	Digest string `json:"digest,omitempty"`

	// format is the file's format. Defaults to what the key's extension, or else the content, says.
	// +optional
	Format ItemsFormat `json:"format,omitempty"`

	// encoding is the file's character encoding, such as windows-1251 or shift_jis, by its name in the WHATWG Encoding
	// Standard. Defaults to UTF-8. A byte order mark in the file overrides it.
	// +optional
	// +kubebuilder:validation:MaxLength=40
	Encoding string `json:"encoding,omitempty"`
}

// ItemsFormat is the format of a file of items.
// +kubebuilder:validation:Enum=JSON;JSONLines;YAML;CSV
type ItemsFormat string

// The formats.
const (
	ItemsJSON      ItemsFormat = "JSON"
	ItemsJSONLines ItemsFormat = "JSONLines"
	ItemsYAML      ItemsFormat = "YAML"
	ItemsCSV       ItemsFormat = "CSV"
)

// ConfigMapKeyReference selects one key of a ConfigMap in the same namespace.
type ConfigMapKeyReference struct {
	// name is the name of the ConfigMap.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// key is the key within the ConfigMap.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// BatchLimits bounds the work of a batch.
type BatchLimits struct {
	// tokens bounds input and output tokens, summed over all runs and tries. Unset, there is no bound.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Tokens int64 `json:"tokens,omitempty"`

	// cost bounds what all runs and tries cost, in US dollars, such as "25". Once it is reached, no further run
	// starts and those under way are cancelled. Each model needs a price, or a provider that reports costs.
	// Unset, there is no bound.
	// +optional
	// +kubebuilder:validation:MaxLength=22
	// +kubebuilder:validation:Pattern=`^[0-9]{1,9}([.][0-9]{1,12})?$`
	Cost string `json:"cost,omitempty"`
}
