package sandbox

import "sync"

// history holds every path that a git repository's index or commits have.
type history struct {
	// state is that of the repository's objects when it was listed.
	state string
	// listed is false if git failed, and paths may then lack some.
	listed bool
	paths  []string
}

// histories remembers those of the repositories on volumes.
type histories struct {
	sync.Mutex
	byGitDir map[string]history
}
