// Package sandbox runs each process in a fresh sandbox, made by bubblewrap or by Landlock: no
// network but a proxy, a clean environment, the image's system directories, and as much of the
// workspace as its regions grant.
//
// A program that imports it is also the helper that it starts inside sandboxes, and so must be static.
package sandbox

import (
	"bytes"
	"io"
	"net"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"

	"gatehouse.dev/gatehouse/internal/contract/workspace"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/changes"
	"gatehouse.dev/gatehouse/internal/toolbox/sandbox/gitguard"
)

// ScriptPath is where a process finds the Script of its Command.
const ScriptPath = "/gatehouse/script"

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
	// Tmp is the directory that all processes share under Landlock. The default is /tmp if that
	// is a writable mount of its own, and else a directory in scratch.
	Tmp string
}

// Sandbox starts confined processes on one workspace. It is safe for concurrent use.
type Sandbox struct {
	root         *os.Root
	scratch      string
	config       Config
	placeholders *placeholders
	reserve      *reserve
	// base returns the options that all of its processes share.
	base func() ([]string, error)
	git  *gitguard.Guard

	// ended counts the processes that have ended.
	ended *atomic.Uint64
	links *atomic.Pointer[[]knownLinks]

	histories *histories
}

// knownLinks is a result of hiddenLinks, with what it rests on.
type knownLinks struct {
	dirs  []string
	globs workspace.Globs
	ended uint64
	links []workspace.Link
}

// New returns a Sandbox for the workspace at root. Its processes keep /tmp and their homes in scratch.
func New(root *os.Root, scratch string, config Config) *Sandbox {
	if config.Backend == "" {
		config.Backend = Bubblewrap
	}
	if len(config.Bwrap) == 0 {
		config.Bwrap = []string{"bwrap"}
	}
	spare := &reserve{}
	return &Sandbox{
		root:         root,
		scratch:      scratch,
		config:       config,
		placeholders: newPlaceholders(root, spare),
		reserve:      spare,
		ended:        new(atomic.Uint64),
		links:        new(atomic.Pointer[[]knownLinks]),
		histories:    new(histories),
		git:          gitguard.New(root, filepath.Join(scratch, homeDir), filepath.Join(scratch, "git-baseline")),
		base: sync.OnceValues(func() (options []string, err error) {
			err = spare.spendOn(func() error {
				options, err = prepare(scratch)
				return err
			})
			return options, err
		}),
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
	Hidden workspace.Globs
	// Rules, if set, give the access at the matches of their globs. A new match that they do not let the process
	// write is renamed when it ends. SetAside, if set, is told of each.
	Rules    *workspace.Rules
	SetAside func([]Move)
	// WrapGit has git pass over the untracked files that the process cannot read or remove.
	WrapGit bool
	// Approved selects the home and TMPDIR of approved commands, which no other sandbox mounts.
	Approved bool
	// GuardGit undoes, when the process ends, what it changed of what git executes. Undone, if set, is told where.
	GuardGit bool
	Undone   func(paths []string)
	// BesideGit are paths that it writes while it runs git. With GuardGit, it does not start if one may lead to a file of git's.
	BesideGit []workspace.Written
	// Env overrides the image's environment, though not HOME, TMPDIR or the variables of the proxy.
	Env map[string]string
	// Proxy, if set, gives the process an HTTP proxy. It is called with each connection to that, in a
	// goroutine of its own, and closes it.
	Proxy func(net.Conn)
	// CABundle is PEM that a process with a Proxy trusts beside the image's own authorities.
	CABundle string
	// Note, if set, is told before the process starts where it gets less than Regions and Hidden grant.
	Note func(string)
	// Outbox, if set, is mounted at OutboxPath.
	Outbox *Outbox
	// Input is the standard input.
	Input []byte
	// Stdin, if set, is read in place of Input.
	Stdin *os.File
	// Output receives standard output, and standard error unless Errors is set.
	Output, Errors io.Writer

	// searched holds the directories in which Rules could hide a match.
	searched []string
}

// Move is a renaming in the workspace.
type Move struct{ From, To string }

func (c Command) input() io.Reader {
	switch {
	case c.Stdin != nil:
		return c.Stdin
	case len(c.Input) > 0:
		return bytes.NewReader(c.Input)
	}
	return nil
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

// SteersGit reports whether writing a resolved path of the workspace would change what git executes.
func (s *Sandbox) SteersGit(name string) bool { return s.git.Steers(name) }

// ForgetLinks is for a workspace that something other than this Sandbox's processes has changed.
func (s *Sandbox) ForgetLinks() { s.ended.Add(1) }
