package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
)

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
// +kubebuilder:printcolumn:name="Enforcement",type=string,JSONPath=`.spec.enforcement`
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
	PolicyRules `json:",inline"`

	// customTools are programs in the toolbox that the model can call as tools. They run in the sandbox.
	// +optional
	// +nullable
	// +listType=atomic
	CustomTools []CustomTool `json:"customTools,omitempty"`

	// mcpServers are the MCP servers whose tools the model can call, at most 16.
	// +optional
	// +nullable
	// +listType=atomic
	MCPServers []MCPServer `json:"mcpServers,omitempty"`

	// enforcement is Enforce or Audit. A policy in Audit is a candidate to replace the one in force: it
	// changes nothing, and the journals of this namespace's runs record each call to which it would give
	// another verdict. A run whose policyRef names it waits. Defaults to Enforce.
	// +optional
	// +nullable
	Enforcement Enforcement `json:"enforcement,omitempty"`

	// candidateFor narrows a policy in Audit to the runs whose policyRef names this policy. Unset, it
	// is tried on every run of the namespace. A run tries at most 4 candidates.
	// +optional
	// +nullable
	CandidateFor *CandidateTarget `json:"candidateFor,omitempty"`
}

// CandidateTarget names the ToolPolicy that a candidate would replace. It has a type of its own so that
// a misspelt key is refused rather than dropped.
//
// +kubebuilder:pruning:PreserveUnknownFields
type CandidateTarget struct {
	// name is the name of a ToolPolicy in the same namespace.
	// +required
	Name string `json:"name"`
}

// CustomTool is a program that the model can call. It reads {"args": ..., "deps": ...} on its standard
// input and prints its result. To change deps for later calls, it writes a JSON merge patch to the file
// that $GATEHOUSE_DEPS_PATCH names, and exits with 0.
//
// +kubebuilder:pruning:PreserveUnknownFields
type CustomTool struct {
	// name is what the model and the rules call the tool: up to 64 letters, digits, "_" and "-".
	// +required
	Name string `json:"name"`

	// description tells the model what the tool does.
	// +required
	Description string `json:"description"`

	// parameters is the JSON Schema of the arguments, of type object. Unset, any object will do.
	// +optional
	// +nullable
	// +kubebuilder:pruning:PreserveUnknownFields
	Parameters *runtime.RawExtension `json:"parameters,omitempty"`

	// command is the program and its arguments. No shell reads it, and the model cannot change it.
	// It starts in the workspace.
	// +required
	// +listType=atomic
	Command []string `json:"command"`

	// category is what the tool does, for the mode and for rules: read, write, execute or network.
	// The tool is in the category custom too. Defaults to execute.
	// +optional
	// +nullable
	Category Category `json:"category,omitempty"`

	// requiresApproval makes every call that is not blocked wait for a person.
	// +optional
	// +nullable
	RequiresApproval bool `json:"requiresApproval,omitempty"`

	// timeoutSeconds bounds each call, from 1 to 3600. Defaults to 120.
	// +optional
	// +nullable
	TimeoutSeconds *int64 `json:"timeoutSeconds,omitempty"`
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
