package workspace

// Written is a path that a command may write or move.
type Written struct {
	// Path is absolute, as a process sees it. It is not cleaned, as ".." may follow a link.
	Path string `json:"path"`
	// Tree says that all below it counts too.
	Tree bool `json:"tree,omitempty"`
}
