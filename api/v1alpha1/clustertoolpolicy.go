package v1alpha1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// ClusterToolPolicy is a guardrail for the runs of the namespaces that it selects. It judges each call
// as a ToolPolicy does, and the strictest verdict wins, so it can only tighten. What it leaves unset
// restricts nothing.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:scope=Cluster,shortName=ctpol,categories=gatehouse
// +kubebuilder:metadata:annotations="helm.sh/resource-policy=keep"
// +kubebuilder:pruning:PreserveUnknownFields
// +kubebuilder:printcolumn:name="Enforcement",type=string,JSONPath=`.spec.enforcement`
// +kubebuilder:printcolumn:name="Ready",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].status`
// +kubebuilder:printcolumn:name="Age",type=date,JSONPath=`.metadata.creationTimestamp`
// +kubebuilder:printcolumn:name="Message",type=string,JSONPath=`.status.conditions[?(@.type=="Ready")].message`
type ClusterToolPolicy struct {
	metav1.TypeMeta   `json:",inline"`
	metav1.ObjectMeta `json:"metadata,omitempty"`

	// spec holds the rules, and says where they apply.
	// +optional
	Spec ClusterToolPolicySpec `json:"spec,omitzero"`

	// status says whether the policy is valid.
	// +optional
	// +kubebuilder:default={}
	Status PolicyStatus `json:"status,omitzero"`
}

// ClusterToolPolicyList is a list of ClusterToolPolicies.
//
// +kubebuilder:object:root=true
type ClusterToolPolicyList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitempty"`
	Items           []ClusterToolPolicy `json:"items"`
}

// ClusterToolPolicySpec holds the rules of a guardrail. Its commands also judge the programs of
// custom tools and MCP servers.
//
// +kubebuilder:pruning:PreserveUnknownFields
type ClusterToolPolicySpec struct {
	PolicyRules `json:",inline"`

	// namespaceSelector selects namespaces by their labels. Unset, it selects all.
	// +optional
	// +nullable
	NamespaceSelector *NamespaceSelector `json:"namespaceSelector,omitempty"`

	// enforcement is Enforce, or Audit, which changes nothing and records what the policy would have
	// done: in a run's journal, and as a warning at admission. Defaults to Enforce.
	// +optional
	// +nullable
	Enforcement Enforcement `json:"enforcement,omitempty"`

	// runs bounds the AgentRuns that may be created.
	// +optional
	// +nullable
	Runs *RunRules `json:"runs,omitempty"`
}

// Enforcement says whether a policy's verdicts count.
// +kubebuilder:validation:Enum=Enforce;Audit
type Enforcement string

// The kinds of enforcement.
const (
	EnforcementEnforce Enforcement = "Enforce"
	EnforcementAudit   Enforcement = "Audit"
)

// NamespaceSelector is a Kubernetes label selector. It has a type of its own so that a misspelt key
// is refused rather than dropped.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NamespaceSelector struct {
	// matchLabels selects the namespaces that have all of these labels.
	// +optional
	// +nullable
	MatchLabels map[string]string `json:"matchLabels,omitempty"`

	// matchExpressions selects the namespaces that meet all of these requirements.
	// +optional
	// +nullable
	// +listType=atomic
	MatchExpressions []LabelRequirement `json:"matchExpressions,omitempty"`
}

// LabelRequirement is a condition on one label.
//
// +kubebuilder:pruning:PreserveUnknownFields
type LabelRequirement struct {
	// key is the label's key.
	// +required
	Key string `json:"key"`

	// operator is In, NotIn, Exists or DoesNotExist.
	// +required
	Operator metav1.LabelSelectorOperator `json:"operator"`

	// values are what In and NotIn compare the label's value with.
	// +optional
	// +nullable
	// +listType=atomic
	Values []string `json:"values,omitempty"`
}

// RunRules bounds AgentRuns. A list that is unset allows all, and an empty one nothing.
//
// +kubebuilder:pruning:PreserveUnknownFields
type RunRules struct {
	// models lists the allowed model names, such as openai:gpt-*. A "*" stands for any text.
	// It and baseURLs hold for fallbackModels too.
	// +optional
	// +nullable
	// +listType=atomic
	Models []string `json:"models,omitzero"`

	// baseURLs lists the allowed model servers, such as https://*.example.com/*. A "*" stands for any
	// text within the host, or within the path. A run that gives no baseURL is judged by its
	// provider's own address.
	// +optional
	// +nullable
	// +listType=atomic
	BaseURLs []string `json:"baseURLs,omitzero"`

	// headers lists the allowed names in model.headers, in any letter case. A "*" stands for any text.
	// Some gateways take another server or model from a header, so where models or baseURLs is set, an
	// unset list allows none.
	// +optional
	// +nullable
	// +listType=atomic
	Headers []string `json:"headers,omitzero"`

	// images lists the allowed values of toolbox.image, such as registry.example.com/agents/*. A "*"
	// stands for any text, but in the registry's name not for a "/". The default image is always allowed.
	// +optional
	// +nullable
	// +listType=atomic
	Images []string `json:"images,omitzero"`

	// harnesses lists the allowed values of harness.name, such as codex. A run without a harness is always allowed.
	// +optional
	// +nullable
	// +listType=atomic
	Harnesses []string `json:"harnesses,omitzero"`

	// harnessImages lists the allowed values of harness.image, written as images are. If it is unset, images holds for them too.
	// +optional
	// +nullable
	// +listType=atomic
	HarnessImages []string `json:"harnessImages,omitzero"`

	// mcpURLs lists the allowed urls of a ToolPolicy's mcpServers, written as baseURLs are. It also
	// holds for runs that have started: a server that is not listed is not used.
	// +optional
	// +nullable
	// +listType=atomic
	MCPURLs []string `json:"mcpURLs,omitzero"`

	// gitURLs lists the allowed values of workspace.git.url, written as baseURLs are.
	// +optional
	// +nullable
	// +listType=atomic
	GitURLs []string `json:"gitURLs,omitzero"`

	// forges lists where runs may open pull requests, written as baseURLs are. It must allow workspace.git.url,
	// and outputs.pullRequest.apiURL if that is set. It also holds for runs that have started.
	// +optional
	// +nullable
	// +listType=atomic
	Forges []string `json:"forges,omitzero"`

	// outputEndpoints lists the allowed values of outputs.s3.endpoint, written as baseURLs are.
	// +optional
	// +nullable
	// +listType=atomic
	OutputEndpoints []string `json:"outputEndpoints,omitzero"`

	// limits are ceilings. A run that asks for more is refused, and one that sets no limit is held to
	// the ceiling where that is below the default.
	// +optional
	// +nullable
	Limits *LimitCeilings `json:"limits,omitempty"`
}

// LimitCeilings are the highest limits that a run may have.
//
// +kubebuilder:pruning:PreserveUnknownFields
type LimitCeilings struct {
	// turns is the ceiling on limits.turns.
	// +optional
	// +nullable
	Turns *int64 `json:"turns,omitempty"`

	// tokens is the ceiling on limits.tokens.
	// +optional
	// +nullable
	Tokens *int64 `json:"tokens,omitempty"`

	// cost is the ceiling on limits.cost, in US dollars, such as "5". A run whose cost cannot be counted
	// is refused, and so is one whose own price is below the installation's.
	// +optional
	// +nullable
	// +kubebuilder:validation:MaxLength=22
	// +kubebuilder:validation:Pattern=`^[0-9]{1,9}([.][0-9]{1,12})?$`
	Cost *string `json:"cost,omitempty"`

	// activeTime is the ceiling on limits.activeTime, such as 2h.
	// +optional
	// +nullable
	// +kubebuilder:validation:Type=string
	// +kubebuilder:validation:Pattern=`^([0-9]{1,6}([.][0-9]+)?(ms|s|m|h))+$`
	ActiveTime *metav1.Duration `json:"activeTime,omitempty"`
}
