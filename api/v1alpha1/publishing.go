package v1alpha1

// Publishing judges the change that a run would push as its pull request.
//
// +kubebuilder:pruning:PreserveUnknownFields
type Publishing struct {
	// action is allow, approve or block. Defaults to approve; in a ClusterToolPolicy, to allow.
	// +optional
	// +nullable
	Action Action `json:"action,omitempty"`

	// protected lists globs of the paths whose change always asks. It replaces the default list, which covers
	// the files that configure CI or git, name owners or instruct agents.
	// +optional
	// +nullable
	// +listType=atomic
	Protected []string `json:"protected,omitzero"`
}
