package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// AgentSchedule creates a run or a batch at set times, as a CronJob creates Jobs.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=asched,categories=gatehouse
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:printcolumn:name="Schedule",type=string,JSONPath=`.spec.schedule`
// +kubebuilder:printcolumn:name="Time zone",type=string,JSONPath=`.spec.timeZone`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].reason`
// +kubebuilder:printcolumn:name="Last",type=date,JSONPath=`.status.lastScheduleTime`
// +kubebuilder:printcolumn:name="Result",type=string,JSONPath=`.status.lastResult.phase`
// +kubebuilder:printcolumn:name="Result of",type=string,JSONPath=`.status.lastResult.name`,priority=1
// +kubebuilder:printcolumn:name="Result reason",type=string,JSONPath=`.status.lastResult.reason`,priority=1
// +kubebuilder:printcolumn:name="Next",type=string,JSONPath=`.status.nextScheduleTime`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:validation:XValidation:rule="self.metadata.name.size() <= 52",message="metadata.name starts the names of runs: shorten it to 52 characters"
type AgentSchedule struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec says when to start what. A change applies from the next start.
	// +required
	Spec AgentScheduleSpec `json:"spec"`

	// status says what has been started, and what comes next.
	// +optional
	// +kubebuilder:default={}
	Status AgentScheduleStatus `json:"status,omitzero"`
}

// AgentScheduleList is a list of AgentSchedules.
//
// +kubebuilder:object:root=true
type AgentScheduleList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []AgentSchedule `json:"items"`
}

// AgentScheduleSpec says when to start what.
//
// +kubebuilder:validation:XValidation:rule="[has(self.runTemplate), has(self.batchTemplate), has(self.templateRef)].exists_one(given, given)",message="give one of runTemplate, batchTemplate and templateRef"
// +kubebuilder:validation:XValidation:rule="has(self.templateRef) || !has(self.parameters)",fieldPath=".parameters",message="needs templateRef"
type AgentScheduleSpec struct {
	// schedule is in the format of cron, such as "0 3 * * *" or "@daily".
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Schedule string `json:"schedule"`

	// timeZone is a name from the tz database, such as Europe/Berlin. Defaults to UTC.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	TimeZone string `json:"timeZone,omitempty"`

	// startingDeadlineSeconds is how late a start may be, at least 10. Unset, the latest missed start
	// still happens, however late. Earlier missed starts are always skipped.
	// +optional
	// +kubebuilder:validation:Minimum=10
	// +kubebuilder:validation:Maximum=2147483647
	StartingDeadlineSeconds int32 `json:"startingDeadlineSeconds,omitempty"`

	// concurrencyPolicy says what to do while the previous run or batch has not ended: Allow starts another,
	// Forbid waits for its end, and Replace cancels it. Defaults to Allow.
	// +optional
	ConcurrencyPolicy ConcurrencyPolicy `json:"concurrencyPolicy,omitempty"`

	// suspend starts nothing more until it is false again. What has started goes on.
	// +optional
	Suspend bool `json:"suspend,omitempty"`

	// successfulHistoryLimit is how many runs or batches that succeeded are kept. Defaults to 3.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	SuccessfulHistoryLimit *int32 `json:"successfulHistoryLimit,omitempty"`

	// failedHistoryLimit is how many failed or cancelled runs or batches are kept. Defaults to 1.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=10000
	FailedHistoryLimit *int32 `json:"failedHistoryLimit,omitempty"`

	// runTemplate is the run to start. It is unattended unless it says otherwise.
	// +optional
	RunTemplate *RunTemplate `json:"runTemplate,omitempty"`

	// batchTemplate is the batch to start. Its runs are unattended unless it says otherwise.
	// +optional
	BatchTemplate *BatchTemplate `json:"batchTemplate,omitempty"`

	// templateRef names the AgentTemplate of the run to start, as it is at each start. The run is unattended unless the
	// template says otherwise.
	// +optional
	TemplateRef *TemplateReference `json:"templateRef,omitempty"`

	// parameters are the values of that template's parameters.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`
}

// The history limits of a schedule that gives none.
const (
	DefaultSuccessfulHistory = 3
	DefaultFailedHistory     = 1
)

// ConcurrencyPolicy says what a schedule does while its last start has not ended.
// +kubebuilder:validation:Enum=Allow;Forbid;Replace
type ConcurrencyPolicy string

// The policies.
const (
	ConcurrencyAllow   ConcurrencyPolicy = "Allow"
	ConcurrencyForbid  ConcurrencyPolicy = "Forbid"
	ConcurrencyReplace ConcurrencyPolicy = "Replace"
)

// BatchTemplate describes the batches that a schedule creates.
type BatchTemplate struct {
	// metadata is given to each batch.
	// +optional
	Metadata TemplateMetadata `json:"metadata,omitzero"`

	// spec is the spec of each batch.
	// +required
	Spec AgentBatchSpec `json:"spec"`
}

// AgentScheduleStatus says what a schedule has started, and what comes next.
type AgentScheduleStatus struct {
	// observedGeneration is the generation of the spec that this status describes; -1 until the
	// manager has seen the schedule.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions hold Ready, and Stalled for kstatus.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// active names the runs or batches that have not ended.
	// +optional
	// +listType=atomic
	Active []string `json:"active,omitempty"`

	// lastScheduleTime is the time that the latest start was for.
	// +optional
	LastScheduleTime *metav1.Time `json:"lastScheduleTime,omitempty"`

	// lastSuccessfulTime is when a run or a batch of this schedule last succeeded.
	// +optional
	LastSuccessfulTime *metav1.Time `json:"lastSuccessfulTime,omitempty"`

	// lastResult is the outcome of the run or the batch that ended last. It stays when the history limits delete that.
	// +optional
	LastResult *ScheduleResult `json:"lastResult,omitempty"`

	// templateGeneration is the generation of the AgentTemplate that the next start would use, if the schedule names one.
	// +optional
	TemplateGeneration int64 `json:"templateGeneration,omitempty"`

	// nextScheduleTime is when the next start is due.
	// +optional
	NextScheduleTime *metav1.Time `json:"nextScheduleTime,omitempty"`
}

// ScheduleResult is the outcome of a run or a batch of a schedule.
type ScheduleResult struct {
	// name is the name of the run or the batch, which may have been deleted since.
	// +required
	Name string `json:"name"`

	// phase is Succeeded, Failed or Cancelled.
	// +required
	Phase RunPhase `json:"phase"`

	// reason is the reason of its condition Succeeded.
	// +optional
	Reason string `json:"reason,omitempty"`

	// message is the message of that condition, cut at about 1 KiB.
	// +optional
	Message string `json:"message,omitempty"`

	// completionTime is when it ended.
	// +required
	CompletionTime metav1.Time `json:"completionTime"`
}

// ScheduleLabel holds the name of the schedule on the runs or batches that it creates.
const ScheduleLabel = "gatehouse.dev/schedule"

// Templates returns the schedule's templates as they are used: unattended, unless they say otherwise. At least one of
// the two is nil, and both are if the schedule has a templateRef.
func (s *AgentScheduleSpec) Templates() (*RunTemplate, *BatchTemplate) {
	run, batch := s.RunTemplate.DeepCopy(), s.BatchTemplate.DeepCopy()
	if run != nil && run.Spec.Unattended == nil {
		run.Spec.Unattended = new(true)
	}
	if batch != nil && batch.Spec.TemplateRef == nil && batch.Spec.Template.Spec.Unattended == nil {
		batch.Spec.Template.Spec.Unattended = new(true)
	}
	return run, batch
}

// NamedTemplate returns the AgentTemplate that the schedule or its batchTemplate names, or nil.
func (s *AgentScheduleSpec) NamedTemplate() *TemplateReference {
	if s.BatchTemplate != nil {
		return s.BatchTemplate.Spec.TemplateRef
	}
	return s.TemplateRef
}
