// Package backend defines the interface between package sandbox and its two backends, and gives a process what is the
// same under both: its environment, its proxy, its limits and the wrapper around git.
package backend

import (
	"context"
	"io"
	"net"
	"os"
	"regexp"
	"time"

	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/changes"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
)

// The paths under which a process finds its script and its outbox. A backend that mounts nothing translates them.
const (
	ScriptPath = "/gatehouse/script"
	OutboxPath = "/gatehouse/outbox"
)

// DrainTimeout is how long a backend waits for output after a sandbox has ended. The pipe can stay open if the sandbox
// has sent its descriptor to another one.
const DrainTimeout = 3 * time.Second

// Backend confines processes.
type Backend interface {
	// Prepare is called before the first process, once the scratch directory exists. It is retried if the volume is full.
	Prepare() error
	// Run runs p in a new sandbox and returns its exit status. When Run returns, all its processes have ended.
	Run(ctx context.Context, p Process) (int, error)
	Traits() Traits
}

// Rehearser is a Backend that can keep the writes of a process apart from the real files.
type Rehearser interface {
	// Rehearse is like Run, but sends all writes to new layers in dir. It returns the layers that cover the workspace,
	// even if ctx has ended.
	Rehearse(ctx context.Context, p Process, dir string) (int, []changes.Layer, error)
}

// Traits are the differences between backends that matter to package sandbox.
type Traits struct {
	// RealPaths is set if a process sees the workspace and /tmp under the same paths as the toolbox does.
	RealPaths bool
	// RulePerEntry is set if, in a directory above a stricter region, only the entries that exist at the start get access.
	RulePerEntry bool
	// WriteRefusal matches what programs print when the backend refuses a write.
	WriteRefusal *regexp.Regexp
	// StartRemedies say what to do when a sandbox does not start. The first that matches applies.
	StartRemedies []Remedy
	// BreachRemedy says what to do when a sandbox starts but does not confine.
	BreachRemedy string
	// FaultRemedies say what to do when a sandbox refuses ordinary work. The first that matches applies.
	FaultRemedies []Remedy
}

// Remedy is the advice for an error that contains Symptom.
type Remedy struct{ Symptom, Advice string }

// Process is one command, as a backend runs it. Fields without a comment are those of sandbox.Command.
type Process struct {
	Argv              []string
	Script, CABundle  string
	Approved, WrapGit bool
	Env               map[string]string
	Proxy             func(net.Conn)
	Note              func(string)
	Output, Errors    io.Writer
	// Input is the standard input. It may be nil.
	Input io.Reader
	// Outbox, if set, is the directory in scratch that the process finds at OutboxPath.
	Outbox string
	// OpenWorkspace searches for the hidden files and returns the regions to enforce. A backend calls it once.
	OpenWorkspace func() (Workspace, error)
	*Resources
}

// Workspace is the workspace as one process may use it.
type Workspace struct {
	Root *os.Root
	// Top is the open top directory, and Regions is its node.
	Top     region.File
	Regions *region.Node
}

// Resources tracks the open files and the placeholders of one sandbox.
type Resources struct {
	Placeholders *region.Placeholders
	files        []*os.File
	held         []string
}

// Own adds file to the files that CloseFiles closes, and returns file.
func (r *Resources) Own(file *os.File) *os.File {
	r.files = append(r.files, file)
	return file
}

// CloseFiles closes the files that were given to Own. A backend calls it as soon as the sandbox has started.
func (r *Resources) CloseFiles() {
	for _, file := range r.files {
		_ = file.Close()
	}
	r.files = nil
}

// Release closes the files and releases the placeholders. Call it once, when the sandbox has ended.
func (r *Resources) Release() {
	r.CloseFiles()
	r.Placeholders.Release(r.held)
}
