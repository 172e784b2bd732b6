package v1alpha1

import (
	"cmp"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Approval asks a person whether one tool call may run. The manager creates it; a person decides it:
//
//	kubectl patch approval NAME --type merge -p '{"spec":{"decision":"approve"}}'
//
// An Approval that expires or is deleted rejects its call. A decided Approval is the record of that
// decision: it outlives its run, until the manager deletes it after the chart's audit.retentionDays.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=appr,categories=gatehouse
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:selectablefield:JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Run",type=string,JSONPath=`.spec.request.run`
// +kubebuilder:printcolumn:name="Tool",type=string,JSONPath=`.spec.request.tool`
// +kubebuilder:printcolumn:name="Phase",type=string,JSONPath=`.status.phase`
// +kubebuilder:printcolumn:name="Decided by",type=string,JSONPath=`.spec.decidedBy`
// +kubebuilder:printcolumn:name="Grant",type=string,JSONPath=`.status.grant`
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.request.expiresAt`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Call",type=string,JSONPath=`.spec.request.summary`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.request.reason`,priority=1
// +kubebuilder:validation:XValidation:rule=`!has(self.spec.decision) || has(oldSelf.spec.decision) || !(oldSelf.?status.?phase.orValue("") in ["Expired", "Cancelled"])`,fieldPath=".spec.decision",message="comes too late: the Approval has expired or was cancelled"
type Approval struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec is the question and its answer.
	// +required
	Spec ApprovalSpec `json:"spec"`

	// status is what became of the question.
	// +optional
	// +kubebuilder:default={}
	Status ApprovalStatus `json:"status,omitzero"`
}

// ApprovalList is a list of Approvals.
//
// +kubebuilder:object:root=true
type ApprovalList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []Approval `json:"items"`
}

// ApprovalSpec is a question and its answer.
//
// +kubebuilder:validation:XValidation:rule=`!has(oldSelf.decision) || (has(self.decision) && has(self.decidedBy) && self.decision == oldSelf.decision && self.decidedBy == oldSelf.decidedBy && (has(self.comment) ? self.comment : "") == (has(oldSelf.comment) ? oldSelf.comment : ""))`,message="is already decided, and a decision is final"
// +kubebuilder:validation:XValidation:rule="has(self.decision) == has(self.decidedBy)",fieldPath=".decidedBy",message="is stamped by the Gatehouse webhook together with the decision"
// +kubebuilder:validation:XValidation:rule=`!has(oldSelf.decision) || ((has(self.scope) ? self.scope : "once") == (has(oldSelf.scope) ? oldSelf.scope : "once") && (has(self.editedArguments) ? has(oldSelf.editedArguments) && self.editedArguments == oldSelf.editedArguments : !has(oldSelf.editedArguments)))`,message="is already decided, and a decision is final"
// +kubebuilder:validation:XValidation:rule=`!has(self.editedArguments) || (has(self.decision) && self.decision == "approve")`,fieldPath=".editedArguments",message="must be written together with decision: approve, so that nobody approves another's edit unseen"
// +kubebuilder:validation:XValidation:rule=`!has(self.scope) || self.scope == "once" || (has(self.decision) && self.decision == "approve")`,fieldPath=".scope",message="run must be written together with decision: approve"
// +kubebuilder:validation:XValidation:rule=`(self.request == oldSelf.request && has(self.trimmed) == has(oldSelf.trimmed)) || (has(oldSelf.decision) && has(self.trimmed) && !has(oldSelf.trimmed) && self.request.runUID == oldSelf.request.runUID && self.request.callID == oldSelf.request.callID && self.request.tool == oldSelf.request.tool && self.request.argumentsDigest == oldSelf.request.argumentsDigest)`,fieldPath=".request",message="is immutable"
// +kubebuilder:validation:XValidation:rule=`has(oldSelf.decision) ? (has(self.decidedAt) ? has(oldSelf.decidedAt) && self.decidedAt == oldSelf.decidedAt : !has(oldSelf.decidedAt)) : has(self.decision) || !has(self.decidedAt)`,fieldPath=".decidedAt",message="is stamped together with the decision, and a decision is final"
type ApprovalSpec struct {
	// request is the call that waits. The manager writes it. Immutable, except as trimmed says.
	// +required
	Request ApprovalRequest `json:"request"`

	// decision is approve or reject. It is written once, before the Approval expires.
	// +optional
	Decision Decision `json:"decision,omitempty"`

	// editedArguments replace the call's arguments whole. Write them in the same patch as the approval.
	// They are validated and judged like any call: a block still wins, and the approvers of other
	// policies are still asked. The model is told of the edit.
	// +optional
	// +kubebuilder:pruning:PreserveUnknownFields
	EditedArguments *runtime.RawExtension `json:"editedArguments,omitempty"`

	// scope is once, or run to approve also the later calls that request.runScope describes. Write it
	// in the same patch as the approval. Defaults to once.
	// +optional
	Scope Scope `json:"scope,omitempty"`

	// comment is passed to the model with the decision. Write it in the same patch, or before. If the request
	// has a question, the comment is the answer, and a comment with no decision counts as approve.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	Comment string `json:"comment,omitempty"`

	// decidedBy is the authenticated user who wrote the decision. It is stamped at admission and
	// cannot be supplied.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	DecidedBy string `json:"decidedBy,omitempty"`

	// decidedAt is when the decision was written. It is stamped at admission and cannot be supplied.
	// +optional
	DecidedAt *metav1.Time `json:"decidedAt,omitempty"`

	// trimmed says that the manager has shortened the request's arguments, preview or rehearsal. It does
	// that at most once, to a decided Approval whose run has ended or is gone.
	// +optional
	// +kubebuilder:validation:Enum=true
	Trimmed bool `json:"trimmed,omitempty"`
}

// Scope says which calls an approval covers.
// +kubebuilder:validation:Enum=once;run
type Scope string

// The scopes.
const (
	ScopeOnce Scope = "once"
	ScopeRun  Scope = "run"
)

// Decision is a person's answer.
// +kubebuilder:validation:Enum=approve;reject
type Decision string

// The decisions.
const (
	DecisionApprove Decision = "approve"
	DecisionReject  Decision = "reject"
)

// ApprovalStatus is what became of an Approval.
type ApprovalStatus struct {
	// observedGeneration is the generation of the spec that this status describes; -1 until the
	// manager has seen the Approval.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// phase is Pending until the Approval is Approved, Rejected, Expired, or Cancelled by its
	// deletion or the end of its run.
	// +optional
	// +kubebuilder:default=Pending
	Phase ApprovalPhase `json:"phase,omitempty"`

	// grant says what an approval counts for: Once, Run, or Edited for a call that runs once with the
	// person's arguments in place of those in the request.
	// +optional
	Grant Grant `json:"grant,omitempty"`

	// conditions hold Decided for `kubectl wait`, and Reconciling for kstatus.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// claimedBy identifies who claimed the approval in order to run the call: an agent process, or the journal
	// of a run that has persistence. Nobody else can claim it after that, so the call runs at most once.
	// +optional
	ClaimedBy string `json:"claimedBy,omitempty"`

	// notifiedAt is when the receiver of the chart's notifications.secretName accepted the message about this Approval.
	// +optional
	NotifiedAt *metav1.Time `json:"notifiedAt,omitempty"`

	// notified says when each of the chart's named receivers accepted a message about this Approval. Its keys are RECEIVER/EVENT.
	// +optional
	Notified map[string]metav1.Time `json:"notified,omitempty"`
}

// ApprovalPhase sums up the state of an Approval.
// +kubebuilder:validation:Enum=Pending;Approved;Rejected;Expired;Cancelled
type ApprovalPhase string

// The phases of an Approval.
const (
	ApprovalPending   ApprovalPhase = "Pending"
	ApprovalApproved  ApprovalPhase = "Approved"
	ApprovalRejected  ApprovalPhase = "Rejected"
	ApprovalExpired   ApprovalPhase = "Expired"
	ApprovalCancelled ApprovalPhase = "Cancelled"
)

// Phase returns the phase that the Approval is in, even if its status has not caught up with its
// decision.
func (a *Approval) Phase() ApprovalPhase {
	switch {
	case a.Spec.Decision == DecisionApprove:
		return ApprovalApproved
	case a.Spec.Decision == DecisionReject:
		return ApprovalRejected
	case a.Status.Phase == ApprovalExpired, a.Status.Phase == ApprovalCancelled:
		return a.Status.Phase
	default:
		return ApprovalPending
	}
}

// Grant is what an approval counts for.
// +kubebuilder:validation:Enum=Once;Run;Edited
type Grant string

// The grants.
const (
	GrantOnce   Grant = "Once"
	GrantRun    Grant = "Run"
	GrantEdited Grant = "Edited"
)

// Grant returns what the Approval counts for, which may be less than spec.scope asks. It is empty unless it is approved.
func (a *Approval) Grant() Grant {
	switch spec := &a.Spec; {
	case spec.Decision != DecisionApprove:
		return ""
	case spec.EditedArguments != nil:
		return GrantEdited
	case spec.Scope == ScopeRun && spec.Request.RunScope != "":
		return GrantRun
	default:
		return GrantOnce
	}
}

// DecisionTime returns when a decided Approval was decided. Release 0.1.0 stamped no time, so for its
// Approvals that is when the manager saw the decision.
func (a *Approval) DecisionTime() time.Time {
	if at := a.Spec.DecidedAt; at != nil {
		return at.Time
	}
	for _, c := range a.Status.Conditions {
		if c.Type == ConditionDecided && c.Status == metav1.ConditionTrue {
			return c.LastTransitionTime.Time
		}
	}
	return a.CreationTimestamp.Time
}

// Requester returns the user who created the Approval's run, or "" if that is not known. The manager
// copies the run's creator to an Approval of release 0.1.0, which has no context.
func (a *Approval) Requester() string {
	return cmp.Or(a.Spec.Request.Context.Requester, a.Annotations[CreatorAnnotation], a.Spec.Request.ExcludedApprover)
}
