package agent

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/text"
)

const maxOutput = 32 << 10

// finisher takes a run from the end of its work to the report of its end.
type finisher struct {
	*agent
	// pod ends when the pod is told to stop. patient ends then too, or when the run is cancelled.
	pod, patient context.Context
	// end is how the run ends, as far as is known, and recorded is the journal's last word on that.
	end      *ending
	recorded ending
	// left are the run's outputs, once they are listed.
	left outputs
	// settleSmallThings ends storeSmallThingsFirst, if that was begun. It may be called more than once.
	settleSmallThings func()
}

// finish stores the outputs and the journal, and reports how the run ended.
// pod ends when the pod is told to stop, and ctx a little later.
func (a *agent) finish(ctx, pod context.Context, answer answer, workErr error) error {
	if end := endingOf(workErr); a.persistent() && end.phase == "" {
		if end.Reason == v1alpha1.ReasonParked || end.Reason == v1alpha1.ReasonSuspended {
			a.snapshot(pod)
		}
		return a.leave(ctx, end.Cause)
	}
	patient, stop := context.WithCancelCause(pod)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() {
		err := a.keepLease(patient)
		if errors.Is(err, errCancelled) {
			a.deadlines.set(a.cancelGrace())
		}
		stop(err)
	})
	a.snapshots.mu.Lock()
	defer a.snapshots.mu.Unlock()

	f := &finisher{agent: a, pod: pod, patient: patient, end: endingOf(workErr), settleSmallThings: func() {}}
	request := gatewayrpc.Finish{
		Output: text.Cut(text.EscapeProse(answer.text), maxOutput), Result: answer.result,
		Usage: a.currentProgress().Usage, VerdictsByRule: a.conversation.VerdictsByRule(), Commit: a.checkedOut(),
	}
	// A store that has failed its check has been waited for already.
	useS3 := a.usesS3() && f.end.Reason != v1alpha1.ReasonOutputsNotStored
	if a.lease.terms().gate == nil && a.snapshotIsCurrent() {
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime) // it was made under a policy that said which files are hidden
	}
	if stopped := pod.Err() != nil || a.lease.terms().cancelled; stopped && !a.snapshots.stored {
		f.settleSmallThings = f.storeSmallThingsFirst(ctx)
		defer f.settleSmallThings()
	}
	left := a.listOutputs(a.deadlines.listing.ctx)
	f.left = left
	if a.deadlines.listing.ctx.Err() != nil && a.snapshotIsCurrent() {
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
	}
	if end, lost := f.workspaceLost(left); lost && a.snapshots.stored {
		f.end, f.left = end, outputs{} // what the workspace holds now is not later work
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
	}
	f.end = a.weighUnanswered(f.end, left)
	if useS3 {
		var err error
		if request.Stored, request.Changes, err = f.storeInS3(a.deadlines.upload.ctx, left); err == nil {
			return f.report(ctx, request)
		}
		if errors.Is(err, errLacksFiles) || a.deadlines.upload.ctx.Err() != nil && a.snapshotIsCurrent() {
			return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
		}
		f.giveUp("The archive was not stored in S3: %v.", err)
	}
	return f.storeInConfigMaps(ctx, left, request)
}

// storeInConfigMaps sends the archive with the report. While it is refused, as by a quota, it waits for that to be mended.
func (f *finisher) storeInConfigMaps(ctx context.Context, left outputs, request gatewayrpc.Finish) error {
	isRefused := func(err error) bool { return gatewayrpc.HasStatus(err, gatewayrpc.StatusRefused) }
	packed, kept := f.packToFit(f.deadlines.packing.ctx, left)
	if f.deadlines.packing.ctx.Err() != nil && f.snapshotIsCurrent() {
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
	}
	if f.usesS3() && f.snapshots.holdWhatDidNotFit(kept) {
		f.end = f.end.and(failure(v1alpha1.ReasonOutputsNotStored, "%v.", errNoRoom))
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptTooLarge)
	}
	uploadTimedOut := f.usesS3() && f.deadlines.upload.ctx.Err() != nil
	if (uploadTimedOut || kept.cutShort()) && f.snapshotHoldsMore(kept) {
		f.end = f.end.and(kept.trouble())
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
	}
	if f.usesS3() {
		f.end = f.end.and(failure(v1alpha1.ReasonOutputsNotStored, "What fits goes to ConfigMaps."))
	}
	f.end, request.Changes = f.end.and(kept.trouble()), kept.status()
	f.recordEnd(f.end)
	record, err := archive.Journal(gatewayrpc.MaxArchive-len(packed), f.Journal.All())
	if err == nil {
		request.Archive = slices.Concat(packed, record)
		if err = f.keepTrying(f.patient, storeOutage, isRefused, func() error { return f.report(ctx, request) }); !isRefused(err) {
			return err
		}
	}
	request.Archive = nil
	f.settleSmallThings()
	if f.snapshots.stored {
		request.Changes = nil // those of the snapshot stand
	}
	f.giveUp("The outputs and the journal were not stored: %v", err)
	f.recordEnd(f.end) // the log is now the only record, and must not close on a success
	return f.report(ctx, request)
}

// workspaceLost reports whether the workspace no longer gives the work of the run's snapshot, and how the run then ends.
func (f *finisher) workspaceLost(left outputs) (*ending, bool) {
	if len(left.files) == 0 && errors.Is(left.trouble(), toolboxrpc.ErrLost) {
		return f.end.and(toolboxrpc.ErrLost), true
	}
	// The volume was emptied or rolled back.
	return f.end, f.end.Reason == v1alpha1.ReasonJournalDamaged && f.Journal.Damage() == nil && f.countSteps() < f.snapshots.steps
}

// snapshotHoldsMore reports whether an archive of these outputs would lose a file that is already stored.
func (f *finisher) snapshotHoldsMore(kept outputs) bool {
	f.settleSmallThings()
	return f.snapshots.holdMoreThan(kept)
}

// keepSnapshot ends the run with its snapshot, which holds work that could not be packed now.
// Any later work is named for the reason given. The manager saves the rest of the journal from the pod's log.
func (f *finisher) keepSnapshot(ctx context.Context, request gatewayrpc.Finish, reason v1alpha1.NotKeptReason) error {
	request.Changes = nil
	since := "and it did no work after that"
	if !f.snapshotIsCurrent() {
		since, request.Changes = f.snapshots.laterWork(f.left, reason)
	}
	f.end = f.end.and(failure(v1alpha1.ReasonOutputsNotStored, "Its archive is its last snapshot, %s.", since))
	f.recordEnd(f.end)
	return f.report(ctx, request)
}

// giveUp adds to the ending that a store was not waited for any longer.
func (f *finisher) giveUp(format string, cause error) {
	if f.persistent() && f.pod.Err() != nil {
		f.end = errPodStopping
	} else if errors.Is(context.Cause(f.patient), errCancelled) {
		f.end = f.end.and(errCancelled)
	}
	f.end = f.end.and(failure(v1alpha1.ReasonOutputsNotStored, format, cause))
}

func (f *finisher) recordEnd(end *ending) {
	if *end == f.recorded {
		return
	}
	f.recorded = *end
	if err := f.record(journal.Entry{Type: journal.End, Phase: string(end.phase), Reason: end.Reason, Text: end.Message}); err != nil {
		slog.Warn("The journal has no end", "error", err)
	}
}

func (f *finisher) report(ctx context.Context, request gatewayrpc.Finish) error {
	// The next pod reaches the same end, and can store all that belongs to it.
	switch {
	case f.persistent() && f.toolboxLost():
		return f.leave(ctx, endingOf(toolboxrpc.ErrLost).Cause)
	case f.persistent() && f.end.phase == "":
		return f.leave(ctx, f.end.Cause)
	}
	request.Phase, request.Cause = f.end.phase, f.end.Cause
	return f.Gateway.Finish(ctx, request)
}
