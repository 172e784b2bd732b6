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
	// Sources are the files of spec.workspace that runs have changed on the branch. The spec's content does not replace those.
	Sources []string `json:"sources,omitempty"`
}

// Unwrapped returns the entry that an Earlier entry holds, and any other entry as it is. It is for readers of the conversation.
func (e Entry) Unwrapped() Entry {
	if e.Type == Earlier && e.Earlier != nil {
		return *e.Earlier
	}
	return e
}

// withOwnEarlier returns an entry whose wrapped entry can be changed without changing that of e.
func (e Entry) withOwnEarlier() Entry {
	if e.Earlier != nil {
		e.Earlier = new(*e.Earlier)
	}
	return e
}
