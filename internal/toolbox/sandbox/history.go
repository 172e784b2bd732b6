package sandbox

import "sync"

// history lists every path in a git repository's index and commits.
type history struct {
	// state is the objectsState of the repository when the paths were listed.
	state string
	// listed is false if git failed. paths may then be incomplete.
	listed bool
	paths  []string
}

// historyCache holds the history of each repository on a volume.
type historyCache struct {
	sync.Mutex
	byGitDir map[string]history
}
