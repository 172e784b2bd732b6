// Package sandbox runs each process in a fresh bubblewrap sandbox: no network, a clean environment,
// the image's system directories, and as much of the workspace as its regions grant.
package sandbox

import (
	"io"
	"os"
	"sync"

	"gatehouse.dev/gatehouse/internal/sandbox/changes"
	"gatehouse.dev/gatehouse/internal/workspace"
)

// ScriptPath is where a process finds the Script of its Command.
const ScriptPath = "/gatehouse/script"

// Sandbox starts confined processes on one workspace. It is safe for concurrent use.
type Sandbox struct {
	root         *os.Root
	scratch      string
	placeholders *placeholders
	// base returns the options that all of its processes share.
	base func() ([]string, error)
}

// New returns a Sandbox for the workspace at root. Its processes keep /tmp and their homes in scratch.
func New(root *os.Root, scratch string) *Sandbox {
	return &Sandbox{
		root:         root,
		scratch:      scratch,
		placeholders: newPlaceholders(root),
		base:         sync.OnceValues(func() ([]string, error) { return prepare(scratch) }),
	}
}

// Command is a process to run.
type Command struct {
	Argv []string
	// Script, of any size, can be read at ScriptPath.
	Script string
	// Regions say where the workspace is other than read-only. The deepest one decides.
	Regions []workspace.Region
	// Hidden holds globs. What they match when the process starts cannot be read, whatever Regions say.
	Hidden []string
	// Approved selects the home and TMPDIR of approved commands, which no other sandbox mounts.
	Approved bool
	// Env adds to the environment.
	Env map[string]string
	// Outbox, if set, is mounted at OutboxPath.
	Outbox *Outbox
	// Input is the standard input.
	Input []byte
	// Output receives standard output, and standard error unless Errors is set.
	Output, Errors io.Writer
}

// Rehearsal is how a rehearsed command ended, and what it had done to the workspace by then.
type Rehearsal struct {
	Status int
	// Stopped is set, and Status is not, if the command was killed because its time was up.
	Stopped bool
	changes.Summary
}

// Keep says that the directory dir of the workspace is wanted for its own sake, so that neither it
// nor a parent is removed should a running process have it as a placeholder.
func (s *Sandbox) Keep(dir string) { s.placeholders.keep(dir) }
