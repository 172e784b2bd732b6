package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

// Every level of a policy preserves unknown fields, and every optional field is nullable. Otherwise
// the API server would drop a misspelt or bare `inside:` before admission could refuse it, and a
// narrow allow would silently become a wide one.

// ToolPolicy decides, for each tool call of the runs that refer to it, whether the call runs (allow),
// waits for a person (approve) or is refused (block). The sandbox of each process is built from the
// same rules. A change reaches running agents.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=tpol,categories=gatehouse
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:printcolumn:name="Profile",type=string,JSONPath=`.spec.profile`
// +kubebuilder:printcolumn:name="Default",type=string,JSONPath=`.spec.gating.default`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ToolPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the rules. An empty policy lets a run read, and asks before it writes or executes.
	// +optional
	Spec ToolPolicySpec `json:"spec,omitzero"`

	// status says whether the policy is valid.
	// +optional
	// +kubebuilder:default={}
	Status PolicyStatus `json:"status,omitzero"`
}

// ToolPolicyList is a list of ToolPolicies.
//
// +kubebuilder:object:root=true
type ToolPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ToolPolicy `json:"items"`
}

// ToolPolicySpec holds the rules of a policy. Every block is optional.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ToolPolicySpec struct {
	// profile selects the tools that exist; the model is shown no others. readonly has the tools
	// that read; secure adds those that write, and run_python; coding adds run_command; full has
	// every built-in tool. Defaults to secure.
	// +optional
	// +nullable
	Profile Profile `json:"profile,omitempty"`

	// gating judges each call by its tool and its path. Unset, reading is allowed and every other
	// call waits for a person.
	// +optional
	// +nullable
	Gating *Gating `json:"gating,omitempty"`

	// approvals governs the Approvals that this policy asks for.
	// +optional
	// +nullable
	Approvals *ApprovalRules `json:"approvals,omitempty"`

	// tests are example calls with the verdicts that they must get. A policy that fails one is refused.
	// +optional
	// +nullable
	// +listType=atomic
	Tests []PolicyTest `json:"tests,omitempty"`
}

// Profile is a set of built-in tools.
// +kubebuilder:validation:Enum=readonly;secure;coding;full
type Profile string

// The profiles. Each holds the ones before it.
const (
	ProfileReadOnly Profile = "readonly"
	ProfileSecure   Profile = "secure"
	ProfileCoding   Profile = "coding"
	ProfileFull     Profile = "full"
)

// Action is what happens to a call.
// +kubebuilder:validation:Enum=allow;approve;block
type Action string

// The actions, in rising strictness.
const (
	ActionAllow   Action = "allow"
	ActionApprove Action = "approve"
	ActionBlock   Action = "block"
)

// Gating judges calls by their tool and their path.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Gating struct {
	// default is the action for a call that no rule matches. Unset, such a call is allowed.
	// +optional
	// +nullable
	Default Action `json:"default,omitempty"`

	// rules are tried in order; the first that matches gives the action.
	// +optional
	// +nullable
	// +listType=atomic
	Rules []GatingRule `json:"rules,omitempty"`
}

// GatingRule gives an action to the calls that meet all of its conditions.
//
// +kubebuilder:pruning:PreserveUnknownFields
type GatingRule struct {
	// tools are the exact names of the tools that the rule covers.
	// +optional
	// +nullable
	// +listType=atomic
	Tools []string `json:"tools,omitzero"`

	// action is allow (run the call), approve (ask a person) or block (refuse).
	// +required
	Action Action `json:"action"`

	// inside matches only a path that is, or lies in, one of these. They are relative to the
	// workspace and compared by whole components; "." is all of it. A path that is missing, absolute
	// or holds ".." is inside none. A path is judged again where it really leads, and the stricter
	// verdict wins.
	// +optional
	// +nullable
	// +listType=atomic
	Inside []string `json:"inside,omitzero"`

	// outside matches only a path that lies in none of these. A path that is missing, absolute or
	// holds ".." is outside all of them, but never matches a rule that allows.
	// +optional
	// +nullable
	// +listType=atomic
	Outside []string `json:"outside,omitzero"`

	// pathArg is the argument that inside and outside look at. Defaults to path.
	// +optional
	// +nullable
	PathArg string `json:"pathArg,omitempty"`

	// path_arg is another spelling of pathArg. Give only one of them.
	// +optional
	// +nullable
	PathArgAlias string `json:"path_arg,omitempty"`

	// message is what the model is told, in place of the standard text, when the call is refused.
	// +optional
	// +nullable
	Message string `json:"message,omitempty"`
}

// ApprovalRules governs the Approvals of a policy.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ApprovalRules struct {
	// timeout is how long an Approval waits before it expires and its call is rejected, such as 90s,
	// 30m or 72h. At least 1s. Defaults to 1h.
	// +optional
	// +nullable
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$`
	Timeout *metav1.Duration `json:"timeout,omitempty"`
}

// PolicyTest is an example call and the verdict that it must get.
//
// +kubebuilder:pruning:PreserveUnknownFields
type PolicyTest struct {
	// tool is the name of the tool, which need not exist.
	// +required
	Tool string `json:"tool"`

	// args are the call's arguments. They are not validated, so give only those that matter.
	// +optional
	// +nullable
	// +kubebuilder:pruning:PreserveUnknownFields
	Args *runtime.RawExtension `json:"args,omitempty"`

	// unattended judges the call as in an unattended run.
	// +optional
	// +nullable
	Unattended bool `json:"unattended,omitempty"`

	// expect is the verdict that the call must get.
	// +required
	Expect Action `json:"expect"`
}

// PolicyStatus says whether a policy is valid.
type PolicyStatus struct {
	// observedGeneration is the generation of the spec that this status describes; -1 until the
	// manager has seen the policy.
	// +optional
	// +kubebuilder:default=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// conditions hold Ready, and Stalled for kstatus. Runs wait while their policy is not Ready.
	// +optional
	// +listType=map
	// +listMapKey=type
	Conditions []metav1.Condition `json:"conditions,omitempty"`

	// warnings point out what is valid but probably not meant.
	// +optional
	// +listType=atomic
	Warnings []string `json:"warnings,omitempty"`
}
