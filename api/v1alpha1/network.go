package v1alpha1

// NetworkRules says what can be reached through the run's proxy. There is no other way out.
//
// +kubebuilder:pruning:PreserveUnknownFields
type NetworkRules struct {
	// allow lists the hosts. In a ClusterToolPolicy it grants nothing, and only bounds what a
	// ToolPolicy grants.
	// +optional
	// +nullable
	// +listType=atomic
	Allow []HostRule `json:"allow,omitzero"`
}

// HostRule allows connections to a host.
//
// +kubebuilder:pruning:PreserveUnknownFields
type HostRule struct {
	// host is a name, an IP address, "*.example.com" for all names below a domain, or "*". A wildcard
	// reaches only public addresses. An exact name also reaches private ones, such as a Service's.
	// Loopback and link-local addresses must be written out. Cloud metadata is never reached.
	// +required
	Host string `json:"host"`

	// ports are the TCP ports. Defaults to [443].
	// +optional
	// +nullable
	// +listType=atomic
	Ports []int64 `json:"ports,omitzero"`

	// approvedOnly opens the host only to a call that a person approved, so that an install reaches it
	// and a test run does not.
	// +optional
	// +nullable
	ApprovedOnly bool `json:"approvedOnly,omitempty"`

	// credential is added by the proxy to each request that the rule covers. The host must be exact. Tools never
	// see it. One that is added to the policy later applies from a run's next pod; until then its host
	// is refused. Not in a ClusterToolPolicy.
	// +optional
	// +nullable
	Credential *HostCredential `json:"credential,omitempty"`

	// methods narrows a rule with a credential to these HTTP methods, such as [GET, HEAD]. A request that no
	// rule for this exact host covers is refused. Unset, any method is covered. It cannot be empty.
	// +optional
	// +nullable
	// +listType=atomic
	Methods []string `json:"methods,omitzero"`

	// pathPrefixes narrows a rule with a credential to these paths and all below them, by whole segments:
	// /repos/a does not cover /repos/ab. Of several rules for one host, that with the longest prefix decides.
	// Unset, any path is covered. It cannot be empty.
	// +optional
	// +nullable
	// +listType=atomic
	PathPrefixes []string `json:"pathPrefixes,omitzero"`
}

// HostCredential is a secret that the proxy sends as "Authorization: Bearer SECRET", unless username
// or header is given.
//
// +kubebuilder:pruning:PreserveUnknownFields
type HostCredential struct {
	// secretRef selects the secret, in the run's namespace.
	// +required
	// +kubebuilder:pruning:PreserveUnknownFields
	SecretRef SecretKeyReference `json:"secretRef"`

	// username sends it as the password of HTTP basic authentication, as git servers want it.
	// +optional
	// +nullable
	Username string `json:"username,omitempty"`

	// header sends it as the whole value of this header, such as X-API-Key.
	// +optional
	// +nullable
	Header string `json:"header,omitempty"`

	// approvedOnly adds it only during a call that a person approved. Other calls reach the host without it.
	// +optional
	// +nullable
	ApprovedOnly bool `json:"approvedOnly,omitempty"`
}
