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
	// mu is held from listing the outputs until they are stored, as each listing overwrites the previous patch file.
	mu sync.Mutex
	// stored says that the run has a snapshot. steps is the result of countSteps when that snapshot was made.
	stored bool
	steps  int32
	// kept is the snapshot's listing, and files has its paths. Both are unset if an earlier pod stored the snapshot.
	kept  listing
	files map[string]bool
}

// setStored records that a snapshot of this listing is stored.
func (s *snapshots) setStored(steps int32, kept listing) {
	s.stored, s.steps, s.kept, s.files = true, steps, kept, kept.packedFiles()
}

// holdsMoreThan reports whether the snapshot may hold a file that this listing lacks.
func (s *snapshots) holdsMoreThan(kept listing) bool {
	packed := kept.packedFiles()
	for name := range s.files {
		if !packed[name] {
			return true
		}
	}
	return s.stored && s.files == nil
}

// holdsWhatDidNotFit reports whether the snapshot may hold a file that this listing had no room for.
func (s *snapshots) holdsWhatDidNotFit(kept listing) bool {
	return s.stored && slices.ContainsFunc(kept.omitted, func(m omission) bool { return m.outOfRoom && (s.files == nil || s.files[m.path]) })
}

// packedFiles returns the paths that an archive of this listing holds, as files or in its patch.
func (o listing) packedFiles() map[string]bool {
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

// cutShort reports whether something is missing because time ran out or the toolbox stopped.
func (o listing) cutShort() bool {
	return slices.ContainsFunc(o.omitted, func(m omission) bool { return m.outOfTime || m.toolboxLost })
}

// packedSnapshot is a snapshot that is ready to be sent, with its listing.
type packedSnapshot struct {
	gatewayrpc.Snapshot
	kept listing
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

// SnapshotAfterWait stores a snapshot after SnapshotAfter, unless ctx ends first. It retries with a doubling delay.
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
			_ = session.Sleep(ctx, session.IdleCheck) // The loop's condition checks ctx.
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

// snapshot stores the work so far, and reports whether that succeeded. It gives up if ctx ends during packing.
// A failure records a warning, and does not end the run.
func (s *Store) snapshot(ctx context.Context) bool {
	s.snapshots.mu.Lock()
	defer s.snapshots.mu.Unlock()
	steps := s.countSteps()
	if s.snapshots.stored && s.snapshots.steps == steps {
		return true
	}
	listCtx, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	return s.storeSnapshot(ctx, steps, s.list(listCtx))
}

// storeSnapshot is snapshot for the latest listing. The caller holds snapshots.mu.
func (s *Store) storeSnapshot(ctx context.Context, steps int32, listed listing) bool {
	request, err := s.packSnapshot(ctx, listed)
	if err == nil {
		request.Steps = steps
		// This does not use ctx, as a cancelled request could leave ConfigMaps that no status refers to.
		err = s.Session.Gateway.Snapshot(s.deadlines.report, request.Snapshot)
	}
	if err == nil {
		s.snapshots.setStored(steps, request.kept)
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

func (s *Store) packSnapshot(ctx context.Context, listed listing) (packedSnapshot, error) {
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

func (s *Store) uploadSnapshot(ctx context.Context, listed listing) (request packedSnapshot, err error) {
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
func (s *Store) packForConfigMaps(ctx context.Context, listed listing, within time.Duration) (packedSnapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	packed, kept := packToFit(ctx, listed)
	record, err := archive.Journal(gatewayrpc.MaxArchive-len(packed), s.Session.Journal.All())
	return packedSnapshot{gatewayrpc.Snapshot{Archive: append(packed, record...), Changes: kept.status()}, kept}, err
}

// startEarlySnapshot packs the journal and the outputs that are quick to pack. It stores them after about 3 seconds,
// as a pod may be killed before its grace period is over. stop cancels the snapshot, or waits if it is being sent.
func (f *finisher) startEarlySnapshot(ctx context.Context) (stop func()) {
	due, cancelSend := context.WithTimeout(ctx, f.StopGrace/8)
	listCtx, cancel := context.WithTimeout(ctx, f.StopGrace/12)
	defer cancel()
	request, err := f.packForConfigMaps(due, f.list(listCtx), f.StopGrace/8)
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
		cancelSend()
		sender.Wait()
		if stored {
			// No count of steps is -1, so this partial snapshot never counts as current.
			f.snapshots.setStored(-1, request.kept)
		}
	}
}
