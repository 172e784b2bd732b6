// Package workdir prepares a run's workspace: it sets up the toolbox, clones and copies what the spec gives,
// and keeps hidden files out of git. It acts through the toolboxes, as the agent does not mount the workspace.
package workdir

import (
	"cmp"
	"io/fs"
	"path"
	"sync/atomic"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/repository"
)

// Workdir is the workspace of one run.
type Workdir struct {
	Session *session.Session
	Toolbox *toolboxrpc.Client
	// Git is the toolbox that runs git. It is nil for a run that has no repository.
	Git *toolboxrpc.Client
	// ConfigMaps has a directory for each of spec.workspace.configMaps, named by its index.
	ConfigMaps fs.FS
	Network    invoke.Network
	// Authorities are the cluster's own certificate authorities, as PEM, for processes to trust.
	Authorities string
	// Earlier reaches the run that a follow-up continues. TempDir holds that run's archive while it is read.
	Earlier EarlierSource
	TempDir string

	// commit is set once the sources are in place. It points to "" for a workspace without git.
	commit   atomic.Pointer[string]
	followUp followUp
	hiding   gitHiding
	// unwritable are the paths of the volumes that tools should be able to write to, and cannot.
	unwritable []string
}

// Apply takes in the journal's next entry.
func (w *Workdir) Apply(e journal.Entry) {
	if e.Type == journal.Workspace {
		w.commit.Store(new(e.Commit))
	}
	w.followUp.apply(e)
}

// Filled reports whether all sources of spec.workspace are in place.
func (w *Workdir) Filled() bool {
	return w.Session.Spec.Workspace == nil && w.Session.Spec.ContinueFrom == nil || w.commit.Load() != nil
}

// Commit returns the commit that a git workspace was checked out at, once it is filled.
func (w *Workdir) Commit() string { return *cmp.Or(w.commit.Load(), new("")) }

// Repository returns the repository of a git workspace.
func (w *Workdir) Repository() repository.Repository {
	return repository.Repository{Toolbox: w.Git, Mounts: w.VolumePaths()}
}

// VolumePaths returns where volumes are mounted. Their files are no part of the run's outputs.
func (w *Workdir) VolumePaths() []string { return volumePaths(w.Session.Spec) }

func volumePaths(spec *v1alpha1.AgentRunSpec) (paths []string) {
	if spec.Workspace != nil {
		for _, volume := range spec.Workspace.Volumes {
			paths = append(paths, path.Clean(volume.Path))
		}
	}
	return paths
}

// AwaitLoss returns toolboxrpc.ErrLost when a toolbox stops, or nil when done is closed.
func (w *Workdir) AwaitLoss(done <-chan struct{}) error {
	select {
	case <-w.Toolbox.Done():
	case <-cmp.Or(w.Git, w.Toolbox).Done():
	case <-done:
		return nil
	}
	return toolboxrpc.ErrLost
}

// Lost reports whether a toolbox has stopped.
func (w *Workdir) Lost() bool {
	select {
	case <-w.Toolbox.Done():
	case <-cmp.Or(w.Git, w.Toolbox).Done():
	default:
		return false
	}
	return true
}
