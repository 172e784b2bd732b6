package v1alpha1

// PullRequest opens a pull request with a run's changes, in the repository of workspace.git.url.
type PullRequest struct {
	// forge is the kind of server: github, gitlab, or gitea, which also stands for Forgejo.
	// +required
	Forge Forge `json:"forge"`

	// secretRef names a Secret with the key token, or for a GitHub App the keys appID, installationID and
	// privateKey; and ca.crt for a private authority. It is used only once the change may be published.
	// +required
	SecretRef SecretReference `json:"secretRef"`

	// apiURL is the address of the forge's API, for a server that does not have it at the usual place
	// beside the repository. Unset, it follows from workspace.git.url.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	APIURL string `json:"apiURL,omitempty"`

	// base is the branch to merge into. Defaults to the branch that was cloned.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Base string `json:"base,omitempty"`

	// branch is the branch to push. It is never the base. Defaults to gatehouse/NAMESPACE/NAME, with the name
	// of the run, or else of its schedule or batch and its item, so that a later start updates the open pull request.
	// For a request's run, NAME is TEMPLATE__REQUEST.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Branch string `json:"branch,omitempty"`

	// draft opens the pull request as a draft.
	// +optional
	Draft bool `json:"draft,omitempty"`

	// labels are added to the pull request.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=20
	// +kubebuilder:validation:items:MaxLength=255
	Labels []string `json:"labels,omitzero"`
}

// Forge is a kind of server that has pull requests.
// +kubebuilder:validation:Enum=github;gitlab;gitea
type Forge string

// The forges.
const (
	ForgeGitHub Forge = "github"
	ForgeGitLab Forge = "gitlab"
	ForgeGitea  Forge = "gitea"
)

// The keys of a PullRequest's Secret.
const (
	ForgeTokenKey           = "token"
	GitHubAppIDKey          = "appID"
	GitHubInstallationIDKey = "installationID"
	GitHubPrivateKeyKey     = "privateKey"
)

// PullRequestStatus says what became of a run's pull request.
type PullRequestStatus struct {
	// state is Pushing until the forge has the pull request, and then Opened or Updated. It is NoChange for a
	// run that changed nothing, and NotPublished if the change is kept only as a patch.
	// +required
	// +kubebuilder:validation:MaxLength=32
	State PullRequestState `json:"state"`

	// message says why nothing was published, or what a reviewer should know, such as that the base has moved.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	Message string `json:"message,omitempty"`

	// url is the pull request's page.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	URL string `json:"url,omitempty"`

	// number is the pull request's number in its repository.
	// +optional
	Number int64 `json:"number,omitempty"`

	// base is the branch to merge into.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Base string `json:"base,omitempty"`

	// branch is the pull request's own branch.
	// +optional
	// +kubebuilder:validation:MaxLength=255
	Branch string `json:"branch,omitempty"`

	// commit is the commit that holds the run's changes.
	// +optional
	// +kubebuilder:validation:MaxLength=64
	Commit string `json:"commit,omitempty"`
}

// PullRequestState says how far a run's changes have come.
type PullRequestState string

// The states of a run's pull request.
const (
	PullRequestPushing      PullRequestState = "Pushing"
	PullRequestOpened       PullRequestState = "Opened"
	PullRequestUpdated      PullRequestState = "Updated"
	PullRequestNoChange     PullRequestState = "NoChange"
	PullRequestNotPublished PullRequestState = "NotPublished"
)

// Published reports whether the run's changes are in a pull request.
func (s *PullRequestStatus) Published() bool {
	return s != nil && (s.State == PullRequestOpened || s.State == PullRequestUpdated)
}

// PullRequest returns the pull request that the run is to open, or nil.
func (s *AgentRunSpec) PullRequest() *PullRequest {
	if s.Outputs == nil {
		return nil
	}
	return s.Outputs.PullRequest
}
