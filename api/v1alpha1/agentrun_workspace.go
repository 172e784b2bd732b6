package v1alpha1

// Workspace is the initial content of /workspace: the repository, then the ConfigMaps, then the files,
// where a later source overwrites an earlier one.
type Workspace struct {
	// files maps paths, relative to the workspace, to their text. Parent directories are created.
	// +optional
	// +kubebuilder:validation:MaxProperties=1024
	Files map[string]string `json:"files,omitzero"`

	// binaryFiles is like files, for content that is not UTF-8 text, in base64. No path may be in both.
	// +optional
	// +kubebuilder:validation:MaxProperties=1024
	BinaryFiles map[string][]byte `json:"binaryFiles,omitzero"`

	// fileModes maps keys of files and binaryFiles to their permission bits, from 0400 to 0777 in octal,
	// or 256 to 511 in decimal. A new file without an entry gets 0644.
	// +optional
	// +kubebuilder:validation:MaxProperties=1024
	FileModes map[string]int32 `json:"fileModes,omitzero"`

	// git is a repository that is checked out as the workspace. The run's outputs then hold its
	// changes as a patch.
	// +optional
	Git *GitSource `json:"git,omitempty"`

	// configMaps are copied into the workspace, a file for each key. The run waits while one is missing.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	ConfigMaps []ConfigMapSource `json:"configMaps,omitzero"`

	// volumes are mounted in the workspace. The policy judges their files like any others.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=16
	Volumes []VolumeSource `json:"volumes,omitzero"`

	// loadInstructions gives the model the workspace's AGENTS.md, or else its CLAUDE.md, before the
	// prompt: at most 32 KiB, and only if the policy allows read_file on it. Defaults to true.
	// +optional
	LoadInstructions *bool `json:"loadInstructions,omitempty"`
}

// LoadsInstructions says whether the model is given the workspace's AGENTS.md or CLAUDE.md.
func (s *AgentRunSpec) LoadsInstructions() bool {
	return s.Workspace != nil && (s.Workspace.LoadInstructions == nil || *s.Workspace.LoadInstructions)
}

// GitSource is a revision of a git repository.
type GitSource struct {
	// url is the repository's HTTPS address, or its HTTP address if it needs no credential.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url"`

	// ref is a branch, a tag, a commit, or a full name such as refs/pull/7/head. Defaults to the
	// repository's default branch.
	// +optional
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Ref string `json:"ref,omitempty"`

	// depth fetches only ref, and only so many commits of its history. Unset, all branches and tags
	// are fetched whole.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	Depth int32 `json:"depth,omitempty"`

	// secretRef names a Secret with the keys username and password, or token, or bearerToken; and
	// ca.crt for a private authority. It is used only for the clone, and never enters the workspace.
	// +optional
	SecretRef *SecretReference `json:"secretRef,omitempty"`
}

// The keys of a GitSource's Secret.
const (
	GitUsernameKey    = "username"
	GitPasswordKey    = "password"
	GitTokenKey       = "token"
	GitBearerTokenKey = "bearerToken"
)

// AuthorityKey is the key, in the Secret of a repository or a store, of certificates to trust as PEM.
const AuthorityKey = "ca.crt"

// ConfigMapSource copies a ConfigMap into the workspace.
type ConfigMapSource struct {
	// name is the name of a ConfigMap in this namespace.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`

	// path is the directory for its files, relative to the workspace. Defaults to the workspace itself.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path,omitempty"`
}

// VolumeSource mounts a PersistentVolumeClaim in the workspace.
type VolumeSource struct {
	// claimName is the name of a PersistentVolumeClaim in this namespace.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	ClaimName string `json:"claimName"`

	// path is the directory at which it is mounted, inside the workspace and relative to it.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=1024
	Path string `json:"path"`

	// subPath mounts one directory of the volume, in place of all of it.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	SubPath string `json:"subPath,omitempty"`

	// readOnly keeps everything from writing to it, approved calls included. Defaults to false.
	// +optional
	ReadOnly bool `json:"readOnly,omitempty"`
}

// Git returns the run's repository, or nil if it has none.
func (s *AgentRunSpec) Git() *GitSource {
	if s.Workspace == nil {
		return nil
	}
	return s.Workspace.Git
}
