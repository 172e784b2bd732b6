package outputs

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const (
	defaultSnapshotAfter = 30 * time.Second
	// snapshotTimeout bounds each step of a snapshot, as a run does not park until it is stored.
	snapshotTimeout = 2 * time.Minute
)

var (
	errLacksFiles = errors.New("packing was cut short, and did not reach files that the last snapshot holds")
	errNoRoom     = errors.New("ConfigMaps have no room for files that the last snapshot holds")
)

// snapshots are archives of the work so far, which outlast the run's pod and its node.
type snapshots struct {
	// mu is held from listing the outputs until they are stored, as a new listing overwrites the patch of the last.
	mu sync.Mutex
	// stored is set once the run has one, and steps is what countSteps returned for that.
	stored bool
	steps  int32
	// kept are its outputs, and files the paths that it holds. Both are unset if an earlier pod stored it.
	kept  outputs
	files map[string]bool
}

// note records that a snapshot of these outputs is stored.
func (s *snapshots) note(steps int32, kept outputs) {
	s.stored, s.steps, s.kept, s.files = true, steps, kept, kept.packedFiles()
}

// holdsMoreThan reports whether the snapshot may hold a file that these outputs lack.
func (s *snapshots) holdsMoreThan(kept outputs) bool {
	packed := kept.packedFiles()
	for name := range s.files {
		if !packed[name] {
			return true
		}
	}
	return s.stored && s.files == nil
}

// holdsWhatDidNotFit reports whether the snapshot may hold a file that these outputs had no room for.
func (s *snapshots) holdsWhatDidNotFit(kept outputs) bool {
	return s.stored && slices.ContainsFunc(kept.omitted, func(m omission) bool { return m.outOfRoom && (s.files == nil || s.files[m.path]) })
}

// packedFiles returns the paths that an archive of these outputs holds, as files or in its patch.
func (o outputs) packedFiles() map[string]bool {
	packed := map[string]bool{}
	for _, file := range o.files {
		if !file.Mode.IsDir() {
			packed[file.Path] = true
		}
	}
	for _, piece := range o.patch.Pieces {
		for _, name := range piece.Paths {
			packed[name] = true
		}
	}
	for _, work := range o.unmerged {
		packed[work.Ref] = true
	}
	for _, m := range o.omitted {
		if m.reason != v1alpha1.NotKeptInPatch {
			delete(packed, m.path)
		}
	}
	return packed
}

// cutShort reports whether something is missing for want of time or of a toolbox.
func (o outputs) cutShort() bool {
	return slices.ContainsFunc(o.omitted, func(m omission) bool { return m.outOfTime || m.toolboxLost })
}

// packedSnapshot is ready to be stored, and holds these outputs.
type packedSnapshot struct {
	gatewayrpc.Snapshot
	kept outputs
}

// countSteps counts the journal's turns, calls and answers. If the count has not changed, the workspace has not either.
func (s *Store) countSteps() (n int32) {
	for e, err := range s.Session.Journal.All() {
		if err == nil && (e.Type == journal.Turn || e.Type == journal.Intent || e.Type == journal.Approval) {
			n++
		}
	}
	return n
}

// snapshotIsCurrent reports whether no work has been done since the last snapshot. The caller holds snapshots.mu.
func (s *Store) snapshotIsCurrent() bool {
	return s.snapshots.stored && s.snapshots.steps == s.countSteps()
}

// SnapshotAfterWait stores a snapshot unless ctx ends soon. While that fails, it tries again, ever less often.
func (s *Store) SnapshotAfterWait(ctx context.Context) {
	for pause := s.SnapshotAfter; session.Sleep(ctx, pause) == nil; pause *= 2 {
		if stored := s.snapshot(ctx); stored {
			return
		}
	}
}

// SnapshotWhenSuspended stores a snapshot each time that a run without persistence is suspended, until ctx ends.
func (s *Store) SnapshotWhenSuspended(ctx context.Context) {
	for !s.Session.Persistent() && ctx.Err() == nil {
		lease := s.Session.Lease.Current()
		if lease.Suspended && !s.Session.Shutdown.Idle() {
			_ = session.Sleep(ctx, session.IdleCheck) // the loop tests ctx
			continue
		}
		if lease.Suspended && !s.Session.Progress.Paused.Load() {
			s.snapshot(ctx)
		}
		s.Session.Progress.Paused.Store(lease.Suspended)
		select {
		case <-lease.Replaced:
		case <-ctx.Done():
		}
	}
}

// snapshot stores the work so far, and reports whether it is stored. It gives up if ctx ends while it
// packs. A failure is a warning, and the run goes on.
func (s *Store) snapshot(ctx context.Context) bool {
	s.snapshots.mu.Lock()
	defer s.snapshots.mu.Unlock()
	steps := s.countSteps()
	if s.snapshots.stored && s.snapshots.steps == steps {
		return true
	}
	request, err := s.packSnapshot(ctx)
	if err == nil {
		request.Steps = steps
		// A request that is broken off could leave parts that no status names.
		err = s.Session.Gateway.Snapshot(s.deadlines.report, request.Snapshot)
	}
	if err == nil {
		s.snapshots.note(steps, request.kept)
	} else if ctx.Err() == nil {
		s.warnOfSnapshot(ctx, "The work so far was not stored: %v", err)
	}
	return err == nil
}

func (s *Store) warnOfSnapshot(ctx context.Context, format string, cause error) {
	if err := s.Session.Progress.Warn(ctx, v1alpha1.ReasonOutputsNotStored, format, cause); err != nil {
		slog.Warn("Could not report a failed snapshot", "cause", cause, "error", err)
	}
}

func (s *Store) packSnapshot(ctx context.Context) (packedSnapshot, error) {
	listing, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	listed := s.list(listing)
	if ctx.Err() != nil {
		return packedSnapshot{}, context.Cause(ctx)
	}
	var uploadErr error
	var uploadTimedOut bool
	if s.UsesS3() {
		uploading, cancel := context.WithTimeout(ctx, snapshotTimeout)
		defer cancel()
		request, err := s.uploadSnapshot(uploading, listed)
		if err == nil || ctx.Err() != nil || errors.Is(err, errLacksFiles) {
			return request, err
		}
		uploadErr, uploadTimedOut = err, uploading.Err() != nil
	}
	request, err := s.packForConfigMaps(ctx, listed, snapshotTimeout)
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case (uploadTimedOut || request.kept.cutShort()) && s.snapshots.holdsMoreThan(request.kept):
		err = errLacksFiles
	case uploadErr != nil && s.snapshots.holdsWhatDidNotFit(request.kept):
		err = fmt.Errorf("%w, and %w", uploadErr, errNoRoom)
	case uploadErr != nil:
		s.warnOfSnapshot(ctx, "The work so far was not stored in S3, so what fits goes to ConfigMaps: %v.", uploadErr)
	}
	return request, err
}

func (s *Store) uploadSnapshot(ctx context.Context, listed outputs) (request packedSnapshot, err error) {
	object, err := s.s3Object()
	if err != nil {
		return request, err
	}
	request.Stored, err = s.upload(ctx, object, func(w *tar.Writer) error {
		kept, err := listed.writeAll(ctx, w)
		request.Changes, request.kept = kept.status(), kept
		if err == nil && kept.cutShort() && s.snapshots.holdsMoreThan(kept) {
			return errLacksFiles
		}
		return err
	})
	return request, err
}

// packForConfigMaps returns the journal, with the outputs that fit and can be packed within a time.
func (s *Store) packForConfigMaps(ctx context.Context, listed outputs, within time.Duration) (packedSnapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	packed, kept := packToFit(ctx, listed)
	record, err := archive.Journal(gatewayrpc.MaxArchive-len(packed), s.Session.Journal.All())
	return packedSnapshot{gatewayrpc.Snapshot{Archive: append(packed, record...), Changes: kept.status()}, kept}, err
}

// startEarlySnapshot packs the journal and what else takes only a moment. It stores that as a snapshot
// unless the run's end is reported within about 3 seconds, since a pod may be killed before its grace period
// is over. The function that it returns calls that off, or waits for it and notes the snapshot.
func (f *finisher) startEarlySnapshot(ctx context.Context) (stop func()) {
	due, callOff := context.WithTimeout(ctx, f.StopGrace/8)
	listing, cancel := context.WithTimeout(ctx, f.StopGrace/12)
	defer cancel()
	request, err := f.packForConfigMaps(due, f.list(listing), f.StopGrace/8)
	var sender sync.WaitGroup
	var stored bool
	sender.Go(func() {
		<-due.Done()
		if err == nil && errors.Is(due.Err(), context.DeadlineExceeded) {
			err = f.Session.Gateway.Snapshot(ctx, request.Snapshot)
			stored = err == nil
		}
		if err != nil {
			slog.Warn("The journal was not stored ahead of the outputs", "error", err)
		}
	})
	return func() {
		callOff()
		sender.Wait()
		if stored {
			// No count of steps is -1, so this partial snapshot never counts as current.
			f.snapshots.note(-1, request.kept)
		}
	}
}
