// Package workspace defines what the policy and the toolbox must agree on about a run's files: how paths and globs are read,
// and what a process may do to each part of the workspace.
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

// Region sets the access to Path and everything below it, except where a deeper region applies.
type Region struct {
	// Path is clean and relative to the workspace; "." is the whole workspace. It may name a file, and need not exist.
	Path   string `json:"path"`
	Access Access `json:"access"`
}

// Within reports whether path is dir or lies below it. Both are clean and relative to the workspace.
func Within(path, dir string) bool {
	rest, found := strings.CutPrefix(path, dir)
	return dir == "." || found && (rest == "" || rest[0] == '/')
}

// These bound the paths of each kind that a rehearsal lists, and the length of each.
const (
	MaxRehearsalEntries    = 100
	MaxRehearsalEntryBytes = 320
)
