// Package sandbox runs each process in a fresh sandbox: no network except a proxy, a clean environment, the image's
// system directories, and as much of the workspace as the command's regions allow.
//
// This package decides what a process may do, and checks afterwards what the kernel cannot refuse. A backend enforces
// the decision: package bubblewrap or package landlock, behind the interface in package backend.
//
// A program that imports this package is also started inside sandboxes, as a helper, so it must be statically linked.
package sandbox

import (
	"cmp"
	"fmt"
	"io"
	"net"
	"os"
	"sync"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/backend"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/changes"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/gitguard"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/region"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/scratch"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/searchcache"
)

// ScriptPath is where a process finds the Script of its Command.
const ScriptPath = backend.ScriptPath

// The backends.
const (
	Bubblewrap = "Bubblewrap"
	Landlock   = "Landlock"
)

// Config says how processes are confined.
type Config struct {
	// Backend is Bubblewrap, which is the default, or Landlock.
	Backend string
	// Bwrap is the command that starts bubblewrap, such as a loader with arguments. The default is "bwrap".
	Bwrap []string
	// Tmp is the temporary directory that all processes share under Landlock. The default is /tmp if that is a writable
	// mount point, and otherwise a directory in scratch.
	Tmp string
}

// Sandbox starts confined processes on one workspace. It is safe for concurrent use.
type Sandbox struct {
	root         *os.Root
	scratch      *scratch.Dir
	placeholders *region.Placeholders
	git          *gitguard.Guard
	searches     *searchcache.Cache

	// backend is nil if backendName is unknown or the system is not Linux. prepare then fails.
	backend     backend.Backend
	backendName string
	traits      backend.Traits
	// prepare must succeed before a process starts. It does its work only once.
	prepare func() error

	histories historyCache
}

// New returns a Sandbox for the workspace at root. Its processes keep /tmp and their homes in scratchDir.
func New(root *os.Root, scratchDir string, config Config) *Sandbox {
	config.Backend = cmp.Or(config.Backend, Bubblewrap)
	dir, searches := scratch.New(scratchDir), searchcache.New(root)
	s := &Sandbox{
		root:         root,
		scratch:      dir,
		placeholders: region.NewPlaceholders(root, dir),
		git:          gitguard.New(root, searches, dir.Path(scratch.Home), dir.Path("git-baseline")),
		searches:     searches,
		backendName:  config.Backend,
	}
	chosen, err := newBackend(config, dir)
	if err != nil {
		s.prepare = func() error { return err }
		return s
	}
	s.backend, s.traits = chosen, chosen.Traits()
	s.prepare = sync.OnceValue(func() error { return dir.RetryWhenFull(s.setUp) })
	return s
}

// Close stops watching the workspace for changes.
func (s *Sandbox) Close() { s.searches.Close() }

// Recover cleans up what a killed Sandbox left in scratch and in the workspace. From then on, this Sandbox keeps the
// records that its own successor would need. The caller must be the only user of scratch, and must not have run
// anything yet.
func (s *Sandbox) Recover() error {
	if err := s.scratch.Recover(); err != nil {
		return err
	}
	defer s.scratch.RefillReserve()
	recordDir := s.scratch.Path("placeholders")
	if err := s.scratch.RetryWhenFull(func() error { return os.MkdirAll(recordDir, 0o700) }); err != nil {
		return fmt.Errorf("preparing the scratch directory, which must be writable: %w", err)
	}
	s.placeholders.Recover(recordDir)
	s.git.Recover()
	s.recoverMatchChecks()
	return nil
}

// newCallDir makes a directory in scratch for one command.
func (s *Sandbox) newCallDir(purpose string) (string, error) {
	if err := s.prepare(); err != nil {
		return "", fmt.Errorf("the sandbox cannot start: %w", err)
	}
	return s.scratch.NewCallDir(purpose)
}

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

// Command is a process to run.
type Command struct {
	Argv []string
	// Script, of any size, can be read at ScriptPath.
	Script string
	// Regions set the access to parts of the workspace, which is otherwise read-only. The deepest region decides.
	Regions []workspace.Region
	// Hidden holds globs. What they match when the process starts cannot be read, whatever Regions say.
	Hidden workspace.Globs
	// Rules, if set, give the access to the matches of their globs. If the process creates a match that Rules do not
	// let it write, the file is renamed when the process ends. SetAside, if set, is called with those renamings.
	Rules    *workspace.Rules
	SetAside func([]Move)
	// WrapGit makes git ignore the untracked files that the process cannot read or remove.
	WrapGit bool
	// Approved selects the home and TMPDIR of approved commands, which no other sandbox mounts.
	Approved bool
	// GuardGit undoes, when the process ends, its changes to git's configuration and hooks. Undone, if set, is called
	// with the paths that were restored.
	GuardGit bool
	Undone   func(paths []string)
	// WrittenWithGit are the paths that a command that also runs git will write. With GuardGit, the command does not start
	// if one of them could lead to git's configuration or hooks.
	WrittenWithGit []workspace.Written
	// Env overrides the image's environment, though not HOME, TMPDIR or the variables of the proxy.
	Env map[string]string
	// Proxy, if set, gives the process an HTTP proxy. Proxy is called in a new goroutine for each connection, and must
	// close it.
	Proxy func(net.Conn)
	// CABundle is PEM that a process with a Proxy trusts in addition to the image's own authorities.
	CABundle string
	// Note, if set, is called before the process starts, with a message for each way in which the process gets less
	// access than Regions and Hidden allow.
	Note func(string)
	// Outbox, if set, is mounted at OutboxPath.
	Outbox *Outbox
	// Input is the standard input. It may be nil.
	Input io.Reader
	// Output receives standard output, and standard error unless Errors is set.
	Output, Errors io.Writer

	// searched holds the directories in which Rules could hide a match.
	searched []string
}

// Move is a renaming in the workspace.
type Move struct{ From, To string }

// Rehearsal is how a rehearsed command ended, and what it had done to the workspace by then.
type Rehearsal struct {
	Status int
	// Stopped is set, and Status is not, if the command was killed because its time was up.
	Stopped bool
	changes.Summary
}

// Keep turns the workspace directory dir and its parents into ordinary directories, if they are placeholders of a
// running process. They then stay when that process ends.
func (s *Sandbox) Keep(dir string) { s.placeholders.Keep(dir) }

// ConfiguresGit reports whether writing a resolved path of the workspace would change what git executes.
func (s *Sandbox) ConfiguresGit(name string) bool { return s.git.Configures(name) }

// ShowsRefusedWrite reports whether output contains what programs print when this sandbox refuses a write.
func (s *Sandbox) ShowsRefusedWrite(output string) bool {
	return s.backend != nil && s.traits.WriteRefusal.MatchString(output)
}

// RemoveAll removes a tree in which processes have worked, whatever modes and depth they left in it.
func RemoveAll(dir string) error { return scratch.RemoveAll(dir) }
