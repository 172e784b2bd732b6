package workspace

// Change says how a path differs from what the workspace held before the first tool ran.
type Change string

// The kinds of change.
const (
	Created  Change = "created"
	Modified Change = "modified"
	Deleted  Change = "deleted"
	// Unreadable is a file or a directory that may have changed.
	Unreadable Change = "unreadable"
	// Ignored is a new file or directory that a .gitignore names.
	Ignored Change = "ignored"
	// Cache is a new virtual environment or cache directory.
	Cache Change = "cache"
	// History is a new .git directory.
	History Change = "history"
)
