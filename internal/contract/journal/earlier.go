package journal

// PullRequest is the pull request that a follow-up adds to.
type PullRequest struct {
	// State is that of the last run to push. URL and Number are unset if that run's pod was lost before the forge answered.
	State  string `json:"state"`
	URL    string `json:"url,omitempty"`
	Number int64  `json:"number,omitempty"`
	Base   string `json:"base,omitempty"`
	Branch string `json:"branch"`
	// Commit is the last commit that a run pushed.
	Commit string `json:"commit,omitempty"`
}
