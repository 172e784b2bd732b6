package agent

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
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
	// mu is held from listing the outputs until they are stored, as a new listing spoils the last.
	mu sync.Mutex
	// stored is set once the run has one, and steps is what countSteps returned for that.
	stored bool
	steps  int32
	// kept are its outputs, and files the paths that it holds. Both are unset if an earlier pod stored it.
	kept  outputs
	files map[string]bool
	// paused is set while a run without persistence is suspended, once its snapshot has been tried.
	paused atomic.Bool
}

// note records that a snapshot of these outputs is stored.
func (s *snapshots) note(steps int32, kept outputs) {
	s.stored, s.steps, s.kept, s.files = true, steps, kept, kept.packedFiles()
}

// holdMoreThan reports whether the snapshot may hold a file that these outputs lack.
func (s *snapshots) holdMoreThan(kept outputs) bool {
	packed := kept.packedFiles()
	for name := range s.files {
		if !packed[name] {
			return true
		}
	}
	return s.stored && s.files == nil
}

// holdWhatDidNotFit reports whether the snapshot may hold a file that these outputs had no room for.
func (s *snapshots) holdWhatDidNotFit(kept outputs) bool {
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

// countSteps counts the journal's turns, calls and answers. While the count stays, so does the work.
func (a *agent) countSteps() (n int32) {
	for e, err := range a.Journal.All() {
		if err == nil && (e.Type == journal.Turn || e.Type == journal.Intent || e.Type == journal.Approval) {
			n++
		}
	}
	return n
}

// snapshotIsCurrent reports whether no work has been done since the last snapshot. The caller holds snapshots.mu.
func (a *agent) snapshotIsCurrent() bool {
	return a.snapshots.stored && a.snapshots.steps == a.countSteps()
}

// snapshotAfterWait stores a snapshot unless ctx ends soon. While that fails, it tries again, ever less often.
func (a *agent) snapshotAfterWait(ctx context.Context) {
	for pause := a.SnapshotAfter; sleep(ctx, pause) == nil; pause *= 2 {
		if a.snapshot(ctx) {
			return
		}
	}
}

// snapshotWhenPaused stores a snapshot each time that a run without persistence is suspended, until ctx ends.
func (a *agent) snapshotWhenPaused(ctx context.Context) {
	for !a.persistent() && ctx.Err() == nil {
		t := a.lease.terms()
		if t.suspended && !a.departure.idle() {
			_ = sleep(ctx, drainCheck) // the loop tests ctx
			continue
		}
		if t.suspended && !a.snapshots.paused.Load() {
			a.snapshot(ctx)
		}
		a.snapshots.paused.Store(t.suspended)
		select {
		case <-t.replaced:
		case <-ctx.Done():
		}
	}
}

// snapshot stores the work so far, and reports whether it is stored. It gives up if ctx ends while it
// packs. A failure is a warning, and the run goes on.
func (a *agent) snapshot(ctx context.Context) bool {
	a.snapshots.mu.Lock()
	defer a.snapshots.mu.Unlock()
	steps := a.countSteps()
	if a.snapshots.stored && a.snapshots.steps == steps {
		return true
	}
	request, err := a.packSnapshot(ctx)
	if err == nil {
		request.Steps = steps
		// A request that is broken off could leave parts that no status names.
		err = a.Gateway.Snapshot(a.deadlines.report, request.Snapshot)
	}
	if err == nil {
		a.snapshots.note(steps, request.kept)
	} else if ctx.Err() == nil {
		a.warnOfSnapshot(ctx, "The work so far was not stored: %v", err)
	}
	return err == nil
}

func (a *agent) warnOfSnapshot(ctx context.Context, format string, cause error) {
	if err := a.warn(ctx, v1alpha1.ReasonOutputsNotStored, format, cause); err != nil {
		slog.Warn("Could not report a failed snapshot", "cause", cause, "error", err)
	}
}

func (a *agent) packSnapshot(ctx context.Context) (packedSnapshot, error) {
	listing, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	left := a.listOutputs(listing)
	if ctx.Err() != nil {
		return packedSnapshot{}, context.Cause(ctx)
	}
	var uploadErr error
	var uploadTimedOut bool
	if a.usesS3() {
		uploading, cancel := context.WithTimeout(ctx, snapshotTimeout)
		defer cancel()
		request, err := a.uploadSnapshot(uploading, left)
		if err == nil || ctx.Err() != nil || errors.Is(err, errLacksFiles) {
			return request, err
		}
		uploadErr, uploadTimedOut = err, uploading.Err() != nil
	}
	request, err := a.packForConfigMaps(ctx, left, snapshotTimeout)
	switch {
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case (uploadTimedOut || request.kept.cutShort()) && a.snapshots.holdMoreThan(request.kept):
		err = errLacksFiles
	case uploadErr != nil && a.snapshots.holdWhatDidNotFit(request.kept):
		err = fmt.Errorf("%w, and %w", uploadErr, errNoRoom)
	case uploadErr != nil:
		a.warnOfSnapshot(ctx, "The work so far was not stored in S3, so what fits goes to ConfigMaps: %v.", uploadErr)
	}
	return request, err
}

func (a *agent) uploadSnapshot(ctx context.Context, left outputs) (request packedSnapshot, err error) {
	object, err := a.s3Object()
	if err != nil {
		return request, err
	}
	request.Stored, err = a.upload(ctx, object, func(w *tar.Writer) error {
		kept, err := left.writeAll(ctx, w)
		request.Changes, request.kept = kept.status(), kept
		if err == nil && kept.cutShort() && a.snapshots.holdMoreThan(kept) {
			return errLacksFiles
		}
		return err
	})
	return request, err
}

// packForConfigMaps returns the journal, with the outputs that fit and can be packed within a time.
func (a *agent) packForConfigMaps(ctx context.Context, left outputs, within time.Duration) (packedSnapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	packed, kept := a.packToFit(ctx, left)
	record, err := archive.Journal(gatewayrpc.MaxArchive-len(packed), a.Journal.All())
	return packedSnapshot{gatewayrpc.Snapshot{Archive: append(packed, record...), Changes: kept.status()}, kept}, err
}

// storeSmallThingsFirst packs the journal and what else takes only a moment. It stores that as a snapshot
// unless the run's end is reported within about 3 seconds, since a pod may be killed before its grace period
// is over. The function that it returns calls that off, or waits for it and notes the snapshot.
func (f *finisher) storeSmallThingsFirst(ctx context.Context) (stop func()) {
	due, callOff := context.WithTimeout(ctx, f.StopGrace/8)
	listing, cancel := context.WithTimeout(ctx, f.StopGrace/12)
	defer cancel()
	request, err := f.packForConfigMaps(due, f.listOutputs(listing), f.StopGrace/8)
	var sender sync.WaitGroup
	var stored bool
	sender.Go(func() {
		<-due.Done()
		if err == nil && errors.Is(due.Err(), context.DeadlineExceeded) {
			err = f.Gateway.Snapshot(ctx, request.Snapshot)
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
			// No count of steps matches -1: what was packed in haste never passes for all the work.
			f.snapshots.note(-1, request.kept)
		}
	}
}
