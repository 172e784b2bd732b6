// Package outputs keeps what a run leaves. It lists the changed files, packs them with the journal into an
// archive, stores that in ConfigMaps or S3, and reports the run's end. While a run waits, it stores snapshots.
package outputs

import (
	"cmp"
	"context"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/agent/workdir"
	"gatehouse.dev/gatehouse/internal/s3store"
)

var storeOutage = session.Outage{Reason: v1alpha1.ReasonOutputsNotStored, FirstDelay: 250 * time.Millisecond, MaxDelay: 5 * time.Second}

// Config is what a Store works with.
type Config struct {
	Session *session.Session
	Workdir *workdir.Workdir
	// DefaultStore is the run's object in the installation's S3 store. It is nil unless the run uses that store.
	DefaultStore Object
	// StopGrace is how long storing may go on after the pod is told to stop. It defaults to 25 seconds.
	StopGrace time.Duration
	// SnapshotAfter is how long a run waits for a person before its work so far is stored. It defaults to 30 seconds.
	SnapshotAfter time.Duration
	// Snapshot describes the snapshot that an earlier pod has stored, if any.
	Snapshot *v1alpha1.Snapshot
}

// Store stores the outputs of one run.
type Store struct {
	Config
	deadlines  deadlines
	snapshots  snapshots
	addressing s3store.Addressing
	// checked is guarded by snapshots.mu. The next listing drops it.
	checked *checkedOutputs
}

// New returns a Store for a pod whose context is given. The context that it returns ends StopGrace after the
// pod's, so that the work is not lost with the pod. The caller must call stop.
func New(pod context.Context, config Config) (store *Store, grace context.Context, stop func()) {
	s := &Store{Config: config}
	s.StopGrace, s.SnapshotAfter = cmp.Or(s.StopGrace, defaultStopGrace), cmp.Or(s.SnapshotAfter, defaultSnapshotAfter)
	if config.Snapshot != nil {
		s.snapshots.stored, s.snapshots.steps = true, config.Snapshot.Steps
	}
	grace, cancel := context.WithCancel(context.WithoutCancel(pod))
	s.deadlines = newDeadlines(grace, s.StopGrace)
	unwatch := context.AfterFunc(pod, func() {
		s.deadlines.set(s.StopGrace)
		time.AfterFunc(s.StopGrace, cancel)
	})
	return s, grace, func() {
		unwatch()
		cancel()
	}
}

// UsesS3 reports whether the archive goes to S3, in the run's own store or the installation's.
func (s *Store) UsesS3() bool { return s.Session.Spec.S3() != nil || s.DefaultStore != nil }
