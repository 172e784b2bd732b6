package v1alpha1

// Harness is a third-party coding agent that does a run's work in place of the built-in loop. It runs in a sandbox
// with no workspace, key or network, and acts only through the run's tools.
type Harness struct {
	// name is claude-code or codex.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=63
	Name string `json:"name"`

	// image has the harness's program on its PATH. You build it, as Gatehouse ships none.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image"`

	// resources replace the defaults of the harness's container, one resource at a time. Those are the chart's for the
	// toolbox, with at least 256Mi of memory requested and 1Gi allowed, and the agent's ephemeral-storage.
	// +optional
	Resources *Resources `json:"resources,omitempty"`
}
