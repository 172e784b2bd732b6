package outputs

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/contract/archive"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/contract/toolboxrpc"
	"gatehouse.dev/gatehouse/internal/text"
)

const maxOutput = 32 << 10

// Outcome is how a run's work ended.
type Outcome struct {
	// Answer is the driver's final reply. Result is that reply as JSON that fits the run's outputSchema.
	Answer string
	Result json.RawMessage
	// Err is nil if the work is done.
	Err error
	// Review, if set, returns how the run ends, given the changes that it has made.
	Review func(*session.Ending, Changes) *session.Ending
}

// Changes summarizes what a run has changed in its workspace.
type Changes struct {
	Count int
	// Paths are the changed paths that are not hidden, protected, ignored or unreadable.
	Paths []string
	// Edited says that one of those paths existed at the start.
	Edited bool
}

// finisher takes a run from the end of its work to the report of its end.
type finisher struct {
	*Store
	// pod ends when the pod is told to stop. waiting bounds the wait for a store: it ends with pod, or when the run is cancelled.
	pod, waiting context.Context
	// end is the run's ending so far. recorded is the last ending that was journalled.
	end      *session.Ending
	recorded session.Ending
	// listed are the run's outputs, once they are listed.
	listed listing
	// stopEarlySnapshot ends what startEarlySnapshot began, if anything. It may be called more than once.
	stopEarlySnapshot func()
}

// Finish stores the outputs and the journal, and reports how the run ended. For a run that will resume in another
// pod, it only reports that this pod is leaving. ctx is the context that New returned.
func (s *Store) Finish(ctx, pod context.Context, outcome Outcome) error {
	end := session.EndingOf(outcome.Err)
	if s.Session.Persistent() && end.Phase == "" {
		if end.Reason == v1alpha1.ReasonParked || end.Reason == v1alpha1.ReasonSuspended {
			s.snapshot(pod)
		}
		return s.leave(ctx, end.Cause)
	}
	waiting, stop := context.WithCancelCause(pod)
	var watcher sync.WaitGroup
	defer watcher.Wait()
	defer stop(nil)
	watcher.Go(func() {
		err := s.Session.Lease.Keep(waiting)
		if errors.Is(err, session.ErrCancelled) {
			s.deadlines.set(s.cancelGrace())
		}
		stop(err)
	})
	s.snapshots.mu.Lock()
	defer s.snapshots.mu.Unlock()
	f := &finisher{Store: s, pod: pod, waiting: waiting, end: end, stopEarlySnapshot: func() {}}
	return f.store(ctx, outcome)
}

// leave ends this pod's part in a run that has persistence. All that the next pod needs is on the volume.
func (s *Store) leave(ctx context.Context, why gatewayrpc.Cause) error {
	if err := s.Session.Record(journal.Entry{Type: journal.Leave, Reason: why.Reason, Text: why.Message}); err != nil {
		slog.Warn("The journal does not say why the agent left", "error", err)
	}
	p := s.Session.Progress.Current()
	return s.Session.Gateway.Finish(ctx, gatewayrpc.Finish{
		Cause: why, Usage: p.Usage, VerdictsByRule: p.VerdictsByRule, Commit: p.Commit, JournalBytes: p.JournalBytes, PullRequest: p.PullRequest,
	})
}

// store makes the run's final archive, unless the last snapshot holds more of the work than a new archive could.
func (f *finisher) store(ctx context.Context, outcome Outcome) error {
	progress, lease := f.Session.Progress.Current(), f.Session.Lease.Current()
	request := gatewayrpc.Finish{
		Output: text.Cut(text.EscapeProse(outcome.Answer), maxOutput), Result: outcome.Result,
		Usage: progress.Usage, VerdictsByRule: progress.VerdictsByRule, Commit: f.Workdir.Commit(), PullRequest: progress.PullRequest,
	}
	// If the store has failed its check, the run has already waited for it.
	useS3 := f.UsesS3() && f.end.Reason != v1alpha1.ReasonOutputsNotStored
	if lease.Gate == nil && f.snapshotIsCurrent() {
		// Without a policy the hidden files are unknown. The snapshot was made while they were known.
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
	}
	if stopped := f.pod.Err() != nil || lease.Cancelled; stopped && !f.snapshots.stored {
		f.stopEarlySnapshot = f.startEarlySnapshot(ctx)
		defer f.stopEarlySnapshot()
	}
	f.listed = f.listUnlessChecked(outcome)
	if f.deadlines.listing.ctx.Err() != nil && f.snapshotIsCurrent() {
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
	}
	if end, lost := f.workspaceLost(f.listed); lost && f.snapshots.stored {
		f.end, f.listed = end, listing{} // The workspace's current files must not be reported as later work.
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
	}
	if outcome.Review != nil {
		f.end = outcome.Review(f.end, f.ownChanges(f.listed))
	}
	if useS3 {
		var err error
		request.Stored, request.Changes, err = f.storeInS3(f.deadlines.upload.ctx, f.listed)
		if err == nil {
			return f.report(ctx, request)
		}
		if errors.Is(err, errLacksFiles) || f.deadlines.upload.ctx.Err() != nil && f.snapshotIsCurrent() {
			return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
		}
		f.giveUp("The archive was not stored in S3: %v.", err)
	}
	return f.storeInConfigMaps(ctx, request)
}

// storeInConfigMaps sends the archive with the report. It retries while the gateway refuses, for example over a quota.
func (f *finisher) storeInConfigMaps(ctx context.Context, request gatewayrpc.Finish) error {
	isRefused := func(err error) bool { return gatewayrpc.HasStatus(err, gatewayrpc.StatusRefused) }
	packed, kept := f.packUnlessChecked()
	if f.deadlines.packing.ctx.Err() != nil && f.snapshotIsCurrent() {
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
	}
	if f.UsesS3() && f.snapshots.holdsWhatDidNotFit(kept) {
		f.end = f.end.And(session.Failure(v1alpha1.ReasonOutputsNotStored, "%v.", errNoRoom))
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptTooLarge)
	}
	uploadTimedOut := f.UsesS3() && f.deadlines.upload.ctx.Err() != nil
	if uploadTimedOut || kept.cutShort() {
		f.stopEarlySnapshot()
	}
	if (uploadTimedOut || kept.cutShort()) && f.snapshots.holdsMoreThan(kept) {
		f.end = f.end.And(kept.problem())
		return f.keepSnapshot(ctx, request, v1alpha1.NotKeptOutOfTime)
	}
	if f.UsesS3() {
		f.end = f.end.And(session.Failure(v1alpha1.ReasonOutputsNotStored, "What fits goes to ConfigMaps."))
	}
	f.end, request.Changes = f.end.And(kept.problem()), kept.status()
	f.recordEnd(f.end)
	record, err := archive.Journal(gatewayrpc.MaxArchive-len(packed), f.Session.Journal.All())
	if err == nil {
		request.Archive = slices.Concat(packed, record)
		if err = f.Session.Retry(f.waiting, storeOutage, isRefused, func() error { return f.report(ctx, request) }); !isRefused(err) {
			return err
		}
	}
	request.Archive = nil
	f.stopEarlySnapshot()
	if f.snapshots.stored {
		request.Changes = nil // The status keeps the snapshot's changes.
	}
	f.giveUp("The outputs and the journal were not stored: %v", err)
	f.recordEnd(f.end) // The pod's log is now the only record, and must not end with a success.
	return f.report(ctx, request)
}

// workspaceLost reports whether the workspace is gone or older than the snapshot, and how the run then ends.
func (f *finisher) workspaceLost(listed listing) (*session.Ending, bool) {
	if len(listed.files) == 0 && errors.Is(listed.problem(), toolboxrpc.ErrLost) {
		return f.end.And(toolboxrpc.ErrLost), true
	}
	// The volume was emptied or rolled back.
	return f.end, f.end.Reason == v1alpha1.ReasonJournalDamaged && f.Session.Journal.Damage() == nil && f.countSteps() < f.snapshots.steps
}

// keepSnapshot ends the run with the last snapshot as its archive. The status lists any later work as not kept, for
// the reason given. The manager recovers the rest of the journal from the pod's log.
func (f *finisher) keepSnapshot(ctx context.Context, request gatewayrpc.Finish, reason v1alpha1.NotKeptReason) error {
	request.Changes = nil
	since := "and it did no work after that"
	if !f.snapshotIsCurrent() {
		since, request.Changes = f.snapshots.laterWork(f.listed, reason)
	}
	f.end = f.end.And(session.Failure(v1alpha1.ReasonOutputsNotStored, "Its archive is its last snapshot, %s.", since))
	f.recordEnd(f.end)
	return f.report(ctx, request)
}

// giveUp adds a store's failure to the run's ending.
func (f *finisher) giveUp(format string, cause error) {
	if f.Session.Persistent() && f.pod.Err() != nil {
		f.end = session.ErrPodStopping
	} else if errors.Is(context.Cause(f.waiting), session.ErrCancelled) {
		f.end = f.end.And(session.ErrCancelled)
	}
	f.end = f.end.And(session.Failure(v1alpha1.ReasonOutputsNotStored, format, cause))
}

func (f *finisher) recordEnd(end *session.Ending) {
	if *end == f.recorded {
		return
	}
	f.recorded = *end
	entry := journal.Entry{Type: journal.End, Phase: string(end.Phase), Reason: end.Reason, Text: end.Message, CancelledBy: f.Session.Lease.Current().CancelledBy}
	if err := f.Session.Record(entry); err != nil {
		slog.Warn("The journal has no end", "error", err)
	}
}

func (f *finisher) report(ctx context.Context, request gatewayrpc.Finish) error {
	// A run with persistence only leaves: the next pod reaches the same end, and can store everything.
	switch {
	case f.Session.Persistent() && f.Workdir.Lost():
		return f.leave(ctx, session.EndingOf(toolboxrpc.ErrLost).Cause)
	case f.Session.Persistent() && f.end.Phase == "":
		return f.leave(ctx, f.end.Cause)
	}
	request.Phase, request.Cause = f.end.Phase, f.end.Cause
	return f.Session.Gateway.Finish(ctx, request)
}
