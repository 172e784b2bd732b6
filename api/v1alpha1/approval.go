package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
)

// Approval asks a person whether one tool call may run. The manager creates it; a person decides it:
//
//	kubectl patch approval NAME --type merge -p '{"spec":{"decision":"approve"}}'
//
// An Approval that expires or is deleted rejects its call.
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
// +kubebuilder:printcolumn:name="Expires",type=string,JSONPath=`.spec.request.expiresAt`,priority=1
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Reason",type=string,JSONPath=`.spec.request.reason`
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
type ApprovalSpec struct {
	// request is the call that waits. The manager writes it. Immutable.
	// +required
	// +kubebuilder:validation:XValidation:rule="self == oldSelf",message="is immutable"
	Request ApprovalRequest `json:"request"`

	// decision is approve or reject. It is written once, before the Approval expires.
	// +optional
	Decision Decision `json:"decision,omitempty"`

	// comment is passed to the model with the decision. Write it in the same patch, or before.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	Comment string `json:"comment,omitempty"`

	// decidedBy is the authenticated user who wrote the decision. It is stamped at admission and
	// cannot be supplied.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	DecidedBy string `json:"decidedBy,omitempty"`
}

// ApprovalRequest is a tool call that waits for a person.
type ApprovalRequest struct {
	// run is the name of the AgentRun that made the call.
	// +required
	Run string `json:"run"`

	// runUID is the UID of that run.
	// +required
	RunUID types.UID `json:"runUID"`

	// callID is the call's id in the run's journal: its turn, and its place in the turn.
	// +required
	CallID string `json:"callID"`

	// tool is the name of the tool.
	// +required
	Tool string `json:"tool"`

	// arguments are exactly what the tool will be given, defaults included.
	// +required
	// +kubebuilder:pruning:PreserveUnknownFields
	Arguments runtime.RawExtension `json:"arguments"`

	// argumentsDigest is the checksum of the arguments, as sha256:HEX. The call runs only if its
	// arguments still have it.
	// +required
	ArgumentsDigest string `json:"argumentsDigest"`

	// resolvedPath is where the path of a file tool really leads, relative to the workspace, with
	// ".." and symbolic links resolved. If that changes before the call runs, the run asks again.
	// +optional
	ResolvedPath string `json:"resolvedPath,omitempty"`

	// reason names the policy and the rule that asked.
	// +required
	Reason string `json:"reason"`

	// expiresAt is when the Approval expires, and the call is rejected, unless it is decided.
	// +required
	ExpiresAt metav1.Time `json:"expiresAt"`
}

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

	// conditions hold Decided for `kubectl wait`, and Reconciling for kstatus.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// claimedBy identifies the agent process that took the approval in order to run the call. No
	// other can take it after that, so the call runs at most once.
	// +optional
	ClaimedBy string `json:"claimedBy,omitempty"`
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
