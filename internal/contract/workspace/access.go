// Package workspace holds the vocabulary that the policy and the toolbox share:
// where a run's files live, and what a process may do to each part of them.
package workspace

import "strings"

// Root is where the workspace is mounted in the toolbox and in every sandbox.
const Root = "/workspace"

// Access is what a process may do in a part of the workspace.
type Access string

// The kinds of access.
const (
	Hidden   Access = "hidden"
	ReadOnly Access = "readOnly"
	Writable Access = "writable"
)

// Region gives one access to Path and to all below it that no deeper region covers.
type Region struct {
	// Path is clean and relative to the workspace; "." is all of it. It may name a file, or nothing yet.
	Path   string `json:"path"`
	Access Access `json:"access"`
}

// Within reports whether path is dir or lies below it. Both are clean and relative to the workspace.
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return dir == "." || found && (rest == "" || rest[0] == '/')
}
