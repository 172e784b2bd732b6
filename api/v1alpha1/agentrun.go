package v1alpha1

import (
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AgentRun is one task given to a model, which works on it with tools in a pod. A ToolPolicy decides
// for each tool call whether it runs, waits for an Approval or is refused. A run runs once: to run
// it again, create another.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=arun,categories=gatehouse
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Succeeded")].reason`
// +kubebuilder:printcolumn:name="Turns",type=integer,JSONPath=`.status.usage.turns`
// +kubebuilder:printcolumn:name="Changed",type=integer,JSONPath=`.status.changes.files`
// +kubebuilder:printcolumn:name="Unanswered",type=integer,JSONPath=`.status.usage.unanswered`
// +kubebuilder:printcolumn:name="Approval",type=string,JSONPath=`.status.pendingApproval`
// +kubebuilder:printcolumn:name="Model",type=string,JSONPath=`.spec.model.name`,priority=1
// +kubebuilder:printcolumn:name="Cost",type=string,JSONPath=`.status.usage.cost`,priority=1
// +kubebuilder:printcolumn:name="Pod",type=string,JSONPath=`.status.podName`,priority=1
// +kubebuilder:printcolumn:name="Pull Request",type=string,JSONPath=`.status.pullRequest.url`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Succeeded")].message`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 63",message="metadata.name becomes a label value: shorten it to 63 characters"
// +kubebuilder:validation:XValidation:rule=`!(oldSelf.?status.?phase.orValue("") in ["Succeeded", "Failed", "Cancelled"]) || (self.spec.?limits.?turns.orValue(0) == oldSelf.spec.?limits.?turns.orValue(0) && self.spec.?limits.?tokens.orValue(0) == oldSelf.spec.?limits.?tokens.orValue(0) && (self.spec.?limits.?cost.hasValue() ? oldSelf.spec.?limits.?cost.hasValue() && self.spec.limits.cost == oldSelf.spec.limits.cost : !oldSelf.spec.?limits.?cost.hasValue()) && (self.spec.?limits.?activeTime.hasValue() ? oldSelf.spec.?limits.?activeTime.hasValue() && duration(self.spec.limits.activeTime) == duration(oldSelf.spec.limits.activeTime) : !oldSelf.spec.?limits.?activeTime.hasValue()))`,fieldPath=".spec.limits",message="cannot change, as the run has ended and does not start again: create a new AgentRun with these limits"
type AgentRun struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the task. Only suspend, cancel, limits and ttlSecondsAfterFinished can change once the run exists.
	// +required
	// +kubebuilder:validation:XValidation:rule="self.prompt == oldSelf.prompt",fieldPath=".prompt",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule=`(has(self.instructions) ? self.instructions : "") == (has(oldSelf.instructions) ? oldSelf.instructions : "")`,fieldPath=".instructions",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.continueFrom) ? has(oldSelf.continueFrom) && self.continueFrom == oldSelf.continueFrom : !has(oldSelf.continueFrom)",fieldPath=".continueFrom",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.harness) ? has(oldSelf.harness) && self.harness == oldSelf.harness : !has(oldSelf.harness)",fieldPath=".harness",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="self.model == oldSelf.model",fieldPath=".model",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.policyRef) ? has(oldSelf.policyRef) && self.policyRef == oldSelf.policyRef : !has(oldSelf.policyRef)",fieldPath=".policyRef",message="is immutable: edit the policy, or create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="self.?unattended.orValue(false) == oldSelf.?unattended.orValue(false)",fieldPath=".unattended",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="self.?parallelToolCalls.orValue(false) == oldSelf.?parallelToolCalls.orValue(false)",fieldPath=".parallelToolCalls",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.deps) ? has(oldSelf.deps) && self.deps == oldSelf.deps : !has(oldSelf.deps)",fieldPath=".deps",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.workspace) ? has(oldSelf.workspace) && self.workspace == oldSelf.workspace : !has(oldSelf.workspace)",fieldPath=".workspace",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.toolbox) ? has(oldSelf.toolbox) && self.toolbox == oldSelf.toolbox : !has(oldSelf.toolbox)",fieldPath=".toolbox",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.pod) ? has(oldSelf.pod) && self.pod == oldSelf.pod : !has(oldSelf.pod)",fieldPath=".pod",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.outputs) ? has(oldSelf.outputs) && self.outputs == oldSelf.outputs : !has(oldSelf.outputs)",fieldPath=".outputs",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.fallbackModels) ? has(oldSelf.fallbackModels) && self.fallbackModels == oldSelf.fallbackModels : !has(oldSelf.fallbackModels)",fieldPath=".fallbackModels",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.outputSchema) ? has(oldSelf.outputSchema) && self.outputSchema == oldSelf.outputSchema : !has(oldSelf.outputSchema)",fieldPath=".outputSchema",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.verify) ? has(oldSelf.verify) && self.verify == oldSelf.verify : !has(oldSelf.verify)",fieldPath=".verify",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="has(self.persistence) ? has(oldSelf.persistence) && self.persistence == oldSelf.persistence : !has(oldSelf.persistence)",fieldPath=".persistence",message="is immutable: create a new AgentRun"
	// +kubebuilder:validation:XValidation:rule="self.?cancel.orValue(false) || !oldSelf.?cancel.orValue(false)",fieldPath=".cancel",message="cannot be taken back: create a new AgentRun"
	Spec AgentRunSpec `json:"spec"`

	// status is how far the run has come, and its result.
	// +optional
	// +kubebuilder:default={}
	Status AgentRunStatus `json:"status,omitzero"`
}

// AgentRunList is a list of AgentRuns.
//
// +kubebuilder:object:root=true
type AgentRunList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AgentRun `json:"items"`
}

// AgentRunSpec is a task, the model that does it and the bounds that it is held to.
type AgentRunSpec struct {
	// prompt is the task, as the model's first user message. It is passed on verbatim. Immutable.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=524288
	Prompt string `json:"prompt"`

	// continueFrom starts from a finished run's conversation, files and pull request, with prompt as the next message.
	// What this spec leaves unset is copied from that run's. Immutable.
	// +optional
	ContinueFrom *ContinueFrom `json:"continueFrom,omitempty"`

	// instructions is the system prompt. Gatehouse adds a paragraph on the workspace and the
	// sandbox after it. Immutable.
	// +optional
	// +kubebuilder:validation:MaxLength=262144
	Instructions string `json:"instructions,omitempty"`

	// model is the model that does the work. With continueFrom, admission copies it if it is left out. Immutable.
	// +required
	Model Model `json:"model"`

	// harness has a third-party coding agent do the work, behind the same gate. Unset, the built-in loop does. Immutable.
	// +optional
	Harness *Harness `json:"harness,omitempty"`

	// fallbackModels take over, in order and in mid-conversation, when a model is unavailable, has
	// spent its quota or refuses the key or the request. They may be of other providers. Immutable.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=8
	FallbackModels []Model `json:"fallbackModels,omitzero"`

	// policyRef names the ToolPolicy, in this namespace, that judges each tool call. The run waits
	// while that policy is missing, invalid or in Audit. Unset, the run is held to an empty policy: it reads
	// freely, and asks before it writes or executes. Immutable, though the policy itself may change.
	// +optional
	PolicyRef *PolicyReference `json:"policyRef,omitempty"`

	// unattended refuses the calls that would wait for a person, and tells the model so.
	// Defaults to false, but to true in the runs of an AgentSchedule. Immutable.
	// +optional
	Unattended *bool `json:"unattended,omitempty"`

	// parallelToolCalls runs the calls of one turn at the same time. A call that needs approval runs
	// alone, after those before it. Defaults to false: they run one after another. Immutable.
	// +optional
	ParallelToolCalls bool `json:"parallelToolCalls,omitempty"`

	// deps is a JSON object for custom tools and for the conditions of policies. The model never
	// sees it. Custom tools may change the run's own copy. Immutable.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Deps *runtime.RawExtension `json:"deps,omitempty"`

	// workspace is what /workspace holds when the run starts. Unset, it is empty. Immutable.
	// +optional
	Workspace *Workspace `json:"workspace,omitempty"`

	// persistence puts the workspace and the journal on a volume that the run owns. The run then outlives
	// its pod, and has no pod while it waits for a person. Unset, a lost pod fails the run. Immutable.
	// +optional
	Persistence *Persistence `json:"persistence,omitempty"`

	// outputSchema is a JSON Schema that the answer must fit. An answer that does not goes back to the
	// model, up to three times. The one that fits is in status.result. Immutable.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	OutputSchema *runtime.RawExtension `json:"outputSchema,omitempty"`

	// verify is a command that must pass, once the model has answered, for the run to succeed. Immutable.
	// +optional
	Verify *Verify `json:"verify,omitempty"`

	// outputs selects the files that are kept when the run ends. Immutable.
	// +optional
	Outputs *Outputs `json:"outputs,omitempty"`

	// limits bounds the run. Reaching one fails the run and keeps its outputs. They can be changed
	// until it has ended.
	// +optional
	Limits Limits `json:"limits,omitzero"`

	// toolbox is the container in which tools run. Immutable.
	// +optional
	Toolbox *Toolbox `json:"toolbox,omitempty"`

	// pod holds settings of the run's pod. Immutable.
	// +optional
	Pod *PodSettings `json:"pod,omitempty"`

	// suspend stops the run once the calls under way have ended, until it is false again. A run that has
	// persistence, or has not started, has no pod meanwhile. A pending Approval stays, and expires on time.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// cancel ends the run as Cancelled, together with its pending Approval. Outputs made so far are
	// kept. It cannot be taken back.
	// +optional
	Cancel bool `json:"cancel,omitempty"`

	// ttlSecondsAfterFinished deletes the run, with all that it owns, this many seconds after it has ended. Unset, it
	// stays. Do not set it on a run that a GitOps tool applies: that would create and run it again.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2147483647
	TTLSecondsAfterFinished *int32 `json:"ttlSecondsAfterFinished,omitempty"`
}

// SecretKeyReference selects one key of a Secret in the same namespace.
type SecretKeyReference struct {
	// name is the name of the Secret.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// key is the key within the Secret.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// SecretReference names a Secret in the same namespace.
type SecretReference struct {
	// name is the name of the Secret.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// Key selects one key of the Secret.
func (r SecretReference) Key(key string) SecretKeyReference {
	return SecretKeyReference{Name: r.Name, Key: key}
}

// PolicyReference names a ToolPolicy in the same namespace.
type PolicyReference struct {
	// name is the name of the ToolPolicy.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// Verify checks a run's work.
type Verify struct {
	// command is run by the shell, in the workspace, in the sandbox of a call that needs no approval.
	// It passes by exiting with 0. ClusterToolPolicies judge it as a run_command; the ToolPolicy does not.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=16384
	Command string `json:"command"`

	// retries is how often a failure goes back to the model before it fails the run, up to 100. Defaults to 2.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=100
	Retries *int32 `json:"retries,omitempty"`

	// timeoutSeconds bounds each try, from 1 to 3600. Defaults to 600.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=3600
	TimeoutSeconds int32 `json:"timeoutSeconds,omitempty"`
}

// The defaults of Verify.
const (
	DefaultVerifyRetries = 2
	DefaultVerifySeconds = 600
)

// The API server does not check the range of an int32, and one stored run that cannot be decoded
// stops the manager from listing any. So each int32 that users write needs a maximum.

// Limits bounds the work of a run.
type Limits struct {
	// turns is how many replies the model may give, up to 1000000. Defaults to 50.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	Turns int32 `json:"turns,omitempty"`

	// tokens bounds input and output tokens, summed over all turns as the server reports them. It
	// is checked before each turn, so the last turn may pass it. Defaults to 2000000.
	// +optional
	// +kubebuilder:validation:Minimum=1
	Tokens int64 `json:"tokens,omitempty"`

	// cost bounds what the models' replies cost, in US dollars, such as "2.50". It is checked before each
	// turn, so the last turn may pass it. Each model needs a price, or a provider that reports costs.
	// Unset, there is no bound but a guardrail's.
	// +optional
	// +kubebuilder:validation:MaxLength=22
	// +kubebuilder:validation:Pattern=`^[0-9]{1,9}([.][0-9]{1,12})?$`
	Cost string `json:"cost,omitempty"`

	// activeTime bounds the time spent on the model and on tools. Waiting for a node, a person, a
	// policy or the manager does not count. Defaults to 30m.
	// +optional
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$') && duration(self) >= duration('1s')",message="must be a duration of at least 1s, such as 90s, 30m or 2h"
	ActiveTime *metav1.Duration `json:"activeTime,omitempty"`
}

// The limits of a run that sets none.
const (
	DefaultTurns      = 50
	DefaultTokens     = 2_000_000
	DefaultActiveTime = 30 * time.Minute
)

// WithDefaults returns the limits with every unset one filled in, but cost, which has no default.
func (l Limits) WithDefaults() Limits {
	if l.Turns == 0 {
		l.Turns = DefaultTurns
	}
	if l.Tokens == 0 {
		l.Tokens = DefaultTokens
	}
	if l.ActiveTime == nil {
		l.ActiveTime = &metav1.Duration{Duration: DefaultActiveTime}
	}
	return l
}

// IsUnattended reports whether the run refuses the calls that would need approval.
func (s *AgentRunSpec) IsUnattended() bool { return s.Unattended != nil && *s.Unattended }

// Stopping reports whether the run has ended or is about to, so that it must start no more calls.
func (r *AgentRun) Stopping() bool {
	return r.Spec.Cancel || r.Status.Phase.Final() || r.DeletionTimestamp != nil
}
