package v1alpha1

import corev1 "k8s.io/api/core/v1"

// Toolbox is the container in which a run's tools run.
type Toolbox struct {
	// image is any Linux image for the node's architecture. Gatehouse injects what it needs, and the
	// image's own PATH and environment apply. A tool that the image cannot serve is left out.
	// Defaults to the image that the chart names.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Image string `json:"image,omitempty"`

	// env adds to the environment of processes. Values are literal: the model can read them, so they
	// cannot come from a Secret.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=256
	Env []EnvVar `json:"env,omitzero"`

	// resources replace the chart's, one resource at a time.
	// +optional
	Resources *Resources `json:"resources,omitempty"`

	// runAsUser is the user id of the container. It is never root, whatever the image says. Defaults to 65532,
	// or on OpenShift to the first id of the namespace's range.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	RunAsUser *int64 `json:"runAsUser,omitempty"`
}

// EnvVar is an environment variable with a literal value.
type EnvVar struct {
	// name is the variable's name.
	// +required
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name"`

	// value is passed on verbatim: $(NAME) is not expanded.
	// +required
	// +kubebuilder:validation:MaxLength=32768
	Value string `json:"value"`
}

// Resources are a container's compute resources.
type Resources struct {
	// requests is what the container is guaranteed.
	// +optional
	Requests corev1.ResourceList `json:"requests,omitzero"`

	// limits is the most that it may use.
	// +optional
	Limits corev1.ResourceList `json:"limits,omitzero"`
}

// PodSettings are the parts of a run's pod that its creator may choose. Each means what it does in a Pod.
type PodSettings struct {
	// labels are added to the pod. Gatehouse's own cannot be replaced.
	// +optional
	Labels map[string]string `json:"labels,omitzero"`

	// annotations are added to the pod. Gatehouse's own cannot be replaced.
	// +optional
	Annotations map[string]string `json:"annotations,omitzero"`

	// nodeSelector keeps the pod to the nodes that have these labels.
	// +optional
	NodeSelector map[string]string `json:"nodeSelector,omitzero"`

	// tolerations let the pod onto tainted nodes.
	// +optional
	// +listType=atomic
	Tolerations []corev1.Toleration `json:"tolerations,omitzero"`

	// priorityClassName names the pod's PriorityClass.
	// +optional
	// +kubebuilder:validation:MinLength=1
	PriorityClassName string `json:"priorityClassName,omitempty"`

	// runtimeClassName names the pod's RuntimeClass.
	// +optional
	// +kubebuilder:validation:MinLength=1
	RuntimeClassName string `json:"runtimeClassName,omitempty"`

	// imagePullSecrets name Secrets in this namespace with which to pull the images.
	// +optional
	// +listType=atomic
	ImagePullSecrets []corev1.LocalObjectReference `json:"imagePullSecrets,omitzero"`

	// fsGroup has the kubelet give every file of the pod's writable volumes to this group, and let the
	// group read and write it, for good. Unset, no volume of workspace.volumes is changed.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=2147483647
	FSGroup *int64 `json:"fsGroup,omitempty"`

	// supplementalGroups are further group ids of the pod's processes.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:items:Minimum=1
	// +kubebuilder:validation:items:Maximum=2147483647
	SupplementalGroups []int64 `json:"supplementalGroups,omitzero"`
}
