package v1alpha1

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// AgentBatchStatus is how far a batch has come. It is the record of which items have run, so finished
// runs can be deleted.
type AgentBatchStatus struct {
	// observedGeneration is the generation of the spec that this status describes; -1 until the
	// manager has seen the batch.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase sums up the conditions. A batch has succeeded if all of its items have.
	// +optional
	Phase RunPhase `json:"phase,omitempty"`

	// conditions are the same as a run's: Finished, Succeeded, Reconciling and Stalled.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// total counts the items.
	// +optional
	Total int32 `json:"total"`

	// active counts the items whose run has not ended.
	// +optional
	Active int32 `json:"active"`

	// awaitingApproval counts the active items that wait for a person.
	// +optional
	AwaitingApproval int32 `json:"awaitingApproval"`

	// succeeded counts the items whose run has succeeded.
	// +optional
	Succeeded int32 `json:"succeeded"`

	// failed counts the items whose last try has failed, or was cancelled or deleted.
	// +optional
	Failed int32 `json:"failed"`

	// succeededItems are the indexes of the items that succeeded, from 0, such as "0-41,43".
	// +optional
	SucceededItems string `json:"succeededItems,omitempty"`

	// failedItems are the indexes of the items that failed.
	// +optional
	FailedItems string `json:"failedItems,omitempty"`

	// notDone counts the failed items whose run ended as NotDone or Unanswered.
	// +optional
	NotDone int32 `json:"notDone,omitempty"`

	// filesChanged sums up status.changes.files over the last tries of the items that have ended.
	// +optional
	FilesChanged int64 `json:"filesChanged"`

	// unanswered sums up status.usage.unanswered over the same runs.
	// +optional
	Unanswered int64 `json:"unanswered"`

	// runs lists the run of each active item. A run of the batch starts only once it is listed here.
	// +optional
	// +listType=atomic
	Runs []BatchRun `json:"runs,omitempty"`

	// usage sums up all runs and tries. While they go on it may lag by a few seconds.
	// +optional
	Usage BatchUsage `json:"usage,omitzero"`

	// itemsConfigMap names the batch's own copy of the items that itemsFrom gave.
	// +optional
	ItemsConfigMap string `json:"itemsConfigMap,omitempty"`

	// template is the spec of the AgentTemplate that templateRef names, as it was when the batch started. It is kept
	// here because only the manager writes the status.
	// +optional
	// +kubebuilder:validation:Schemaless
	// +kubebuilder:validation:Type=object
	// +kubebuilder:pruning:PreserveUnknownFields
	Template *AgentTemplateSpec `json:"template,omitempty"`

	// startTime is when the items were read.
	// +optional
	StartTime *metav1.Time `json:"startTime,omitempty"`

	// completionTime is when the batch reached its final phase.
	// +optional
	CompletionTime *metav1.Time `json:"completionTime,omitempty"`

	// notified says when each of the chart's named receivers accepted a message about this batch. Its keys are RECEIVER/EVENT.
	// +optional
	Notified map[string]metav1.Time `json:"notified,omitempty"`
}

// BatchRun is the current try of an item.
type BatchRun struct {
	// item is the item's index, from 0.
	// +required
	Item int32 `json:"item"`

	// try counts from 1.
	// +required
	Try int32 `json:"try"`

	// uid is the UID of the run. It is empty while a retry waits to be created.
	// +optional
	UID types.UID `json:"uid,omitempty"`

	// waiting is true while the run does not count towards parallelism. It does no work until this is false again.
	// +optional
	Waiting bool `json:"waiting,omitempty"`

	// usage is what the batch has counted of this run so far.
	// +optional
	Usage BatchUsage `json:"usage,omitzero"`
}

// BatchUsage counts tokens, and what they cost.
type BatchUsage struct {
	// inputTokens counts the tokens sent to models, cached ones included.
	// +optional
	InputTokens int64 `json:"inputTokens,omitempty"`

	// cachedInputTokens counts the input tokens that providers read from their caches.
	// +optional
	CachedInputTokens int64 `json:"cachedInputTokens,omitempty"`

	// cacheWriteInputTokens counts the input tokens that providers wrote to their caches.
	// +optional
	CacheWriteInputTokens int64 `json:"cacheWriteInputTokens,omitempty"`

	// outputTokens counts the tokens that models wrote.
	// +optional
	OutputTokens int64 `json:"outputTokens,omitempty"`

	Spending `json:",inline"`
}

// The labels on a batch's runs.
const (
	// BatchLabel holds the name of the batch.
	BatchLabel = "gatehouse.dev/batch"
	// ItemLabel holds the index of the item, and TryLabel the number of the try.
	ItemLabel = "gatehouse.dev/item"
	TryLabel  = "gatehouse.dev/try"
)

// RunTemplate returns the batch's own template, or else its copy of the AgentTemplate that it names, with the placeholders
// still in it. That copy is empty until the batch starts.
func (b *AgentBatch) RunTemplate() RunTemplate {
	if kept := b.Status.Template; kept != nil {
		return RunTemplate{Metadata: kept.RunMetadata, Spec: kept.Run}
	}
	return b.Spec.Template
}

// Holds reports whether the batch lists a run as waiting, which keeps that run from working.
func (b *AgentBatch) Holds(run types.UID) bool {
	return slices.ContainsFunc(b.Status.Runs, func(r BatchRun) bool { return r.UID == run && r.Waiting })
}

// Lists reports whether the batch lists a run in status.runs, which lets that run start.
func (b *AgentBatch) Lists(run types.UID) bool {
	return slices.ContainsFunc(b.Status.Runs, func(r BatchRun) bool { return r.UID == run })
}

// ItemAnnotation is on a batch's runs. It holds the name of the item, or else the start of the values that the template uses.
const ItemAnnotation = "gatehouse.dev/item-summary"
