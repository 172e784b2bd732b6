package agent

import (
	"archive/tar"
	"context"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/archive"
	"gatehouse.dev/gatehouse/internal/journal"
	"gatehouse.dev/gatehouse/internal/protocol"
)

const (
	defaultSnapshotAfter = 30 * time.Second
	// snapshotTimeout bounds each step of a snapshot, as a run does not park until it is stored.
	snapshotTimeout = 2 * time.Minute
)

// snapshots are archives of the work so far, which outlast the run's pod and its node.
type snapshots struct {
	// mu is held from listing the outputs until they are stored, as a new listing spoils the last.
	mu sync.Mutex
	// stored is set once the run has one, and steps is what countSteps returned for that.
	stored bool
	steps  int32
	// paused is set while a run without persistence is suspended, once its snapshot has been tried.
	paused atomic.Bool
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
		err = a.Gateway.Snapshot(a.deadlines.report, request)
	}
	if err == nil {
		a.snapshots.stored, a.snapshots.steps = true, steps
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

func (a *agent) packSnapshot(ctx context.Context) (protocol.Snapshot, error) {
	listing, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	left := a.listOutputs(listing)
	if ctx.Err() != nil {
		return protocol.Snapshot{}, context.Cause(ctx)
	}
	if a.usesS3() {
		request, err := a.uploadSnapshot(ctx, left)
		if err == nil || ctx.Err() != nil {
			return request, err
		}
		a.warnOfSnapshot(ctx, "The work so far was not stored in S3, so what fits goes to ConfigMaps: %v.", err)
	}
	request, err := a.packForConfigMaps(ctx, left, snapshotTimeout)
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return request, err
}

func (a *agent) uploadSnapshot(ctx context.Context, left outputs) (request protocol.Snapshot, err error) {
	object, err := a.s3Object()
	if err != nil {
		return request, err
	}
	ctx, cancel := context.WithTimeout(ctx, snapshotTimeout)
	defer cancel()
	request.Stored, err = a.upload(ctx, object, func(w *tar.Writer) error {
		kept, err := left.writeAll(ctx, w)
		request.Changes = kept.status()
		return err
	})
	return request, err
}

// packForConfigMaps returns the journal, with the outputs that fit and can be packed within a time.
func (a *agent) packForConfigMaps(ctx context.Context, left outputs, within time.Duration) (protocol.Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, within)
	defer cancel()
	packed, kept := a.packToFit(ctx, left)
	record, err := archive.Journal(protocol.MaxArchive-len(packed), a.Journal.All())
	return protocol.Snapshot{Archive: append(packed, record...), Changes: kept.status()}, err
}

// storeSmallThingsFirst packs the journal and what else takes only a moment. It stores that as a snapshot
// unless the run's end is reported within about 3 seconds, since a pod may be killed before its grace period
// is over. The function that it returns calls that off, or waits for it.
func (f *finisher) storeSmallThingsFirst(ctx context.Context) (stop func()) {
	due, callOff := context.WithTimeout(ctx, f.StopGrace/8)
	listing, cancel := context.WithTimeout(ctx, f.StopGrace/12)
	defer cancel()
	request, err := f.packForConfigMaps(due, f.listOutputs(listing), f.StopGrace/8)
	var sender sync.WaitGroup
	sender.Go(func() {
		<-due.Done()
		if err == nil && errors.Is(due.Err(), context.DeadlineExceeded) {
			err = f.Gateway.Snapshot(ctx, request)
		}
		if err != nil {
			slog.Warn("The journal was not stored ahead of the outputs", "error", err)
		}
	})
	return func() {
		callOff()
		sender.Wait()
	}
}
