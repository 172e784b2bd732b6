// Package follow follows a run to its end, across its pods, and delivers each entry of its journal once.
package follow

import (
	"context"
	"errors"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/plugin/terminal"
	"gatehouse.dev/gatehouse/internal/resource/runstatus"
)

// maxLogDelay is how long to wait for a pod's log to catch up with the run's status, before a prompt or at the end.
const maxLogDelay = 2 * time.Second

// Follower follows one run until it ends. It never calls its callbacks concurrently.
type Follower struct {
	Client *client.Client
	// Status receives a line whenever the run is waiting or stuck.
	Status terminal.Screen
	// Show is called once for each entry of the journal.
	Show func(journal.Entry) error
	// OnJournalError is called if the journal cannot be read. If it returns nil, following continues without the
	// journal.
	OnJournalError func(error) error
	// OnApproval is called for each Approval that the run waits for. Its ctx ends when the run stops waiting.
	OnApproval func(ctx context.Context, approval string)
	// HasTTL is set if the run's request has a TTL, which deletes the run as its own would.
	HasTTL bool

	shown map[entryKey]bool
	// logged holds the Approvals that the journal has named.
	logged map[string]bool
	state  runstatus.State
	// end is the End entry, once a log has shown it. lostEntries is set if log rotation has dropped entries that were
	// never shown.
	end         *journal.Entry
	lostEntries bool
}

// pendingApproval is an Approval that the run waits for.
type pendingApproval struct {
	name string
	// ctx ends when the run stops waiting.
	ctx context.Context
}

// update is a new state of the run, or the error that ended the watch. pendingApproval is set only when the run starts
// to wait.
type update struct {
	run             *v1alpha1.AgentRun
	pendingApproval *pendingApproval
	err             error
}

// Follow returns the run once it has ended and its whole journal has been shown.
func (f *Follower) Follow(ctx context.Context, run *v1alpha1.AgentRun) (*v1alpha1.AgentRun, error) {
	f.shown, f.logged = map[entryKey]bool{}, map[string]bool{}
	if run.Status.Outputs.IsSnapshot() && runstatus.BetweenPods(run) && !run.Status.Phase.Final() {
		// The next pod's log repeats these entries, so an unreadable snapshot loses nothing.
		if err := f.Client.StoredJournal(ctx, run, f.showOnce); err != nil {
			_ = f.Status.Write(f.Status.Line(terminal.Faint, "status", "The journal so far cannot be read: "+err.Error()))
		}
	}
	run, err := f.untilEnd(ctx, run)
	if err != nil {
		return nil, err
	}
	// Read the archive only if the logs were incomplete: it may be large, inaccessible, or deleted by the run's TTL.
	if f.end != nil && !f.lostEntries && f.end.Phase == string(run.Status.Phase) {
		return run, nil
	}
	var showErr error
	err = f.Client.Journal(ctx, run, func(e journal.Entry) error {
		showErr = f.showOnce(e)
		return showErr
	})
	if err != nil && showErr == nil {
		err = f.OnJournalError(client.WithClaimHint(run, err))
	}
	return run, err
}

func (f *Follower) untilEnd(ctx context.Context, run *v1alpha1.AgentRun) (*v1alpha1.AgentRun, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The buffer keeps the watch running during a prompt, so that the watch can cancel the prompt.
	updates, logs := make(chan update, 256), podLogs{kube: f.Client, lines: make(chan logLine)}
	// The watch's error uses the same channel, so that the run's deletion cannot overtake its final status.
	go func(run *v1alpha1.AgentRun) { send(ctx, updates, update{err: f.watch(ctx, run, updates)}) }(run)

	var waiting *pendingApproval
	var overdue <-chan time.Time
	for !run.Status.Phase.Final() {
		var err error
		var late bool
		select {
		case u := <-updates:
			if u.err != nil {
				return f.endFromLog(ctx, run, &logs, u.err)
			}
			run, err = u.run, f.showState(u.run)
			if u.pendingApproval != nil {
				waiting, overdue = u.pendingApproval, time.After(maxLogDelay)
			}
			logs.track(ctx, run)
		case line := <-logs.lines:
			err = f.showLine(line)
		case <-overdue:
			late = true
		case <-ctx.Done():
			err = ctx.Err()
		}
		if err != nil {
			return nil, err
		}
		if waiting != nil && (late || f.logged[waiting.name]) {
			if waiting.ctx.Err() == nil {
				f.OnApproval(waiting.ctx, waiting.name)
			}
			waiting = nil
		}
	}
	return run, f.drainLog(ctx, &logs)
}

// drainLog shows the rest of the last pod's log, until the End entry or until the log has been quiet for maxLogDelay.
func (f *Follower) drainLog(ctx context.Context, logs *podLogs) error {
	quiet := time.NewTimer(maxLogDelay)
	for logs.pod != "" && f.end == nil {
		select {
		case line := <-logs.lines:
			before := len(f.shown)
			if err := f.showLine(line); err != nil || line.err != nil {
				return err
			}
			if len(f.shown) > before {
				quiet.Reset(maxLogDelay)
			}
		case <-quiet.C:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// endFromLog handles the watch's error. A short TTL can delete a run before the watch has seen its final status.
// endFromLog then takes that status from the End entry in the log. In all other cases it returns err.
func (f *Follower) endFromLog(ctx context.Context, run *v1alpha1.AgentRun, logs *podLogs, err error) (*v1alpha1.AgentRun, error) {
	if !errors.Is(err, client.ErrDeleted) || run.Spec.TTLSecondsAfterFinished == nil && !f.HasTTL {
		return nil, err
	}
	drainErr := f.drainLog(ctx, logs)
	if drainErr != nil || f.end == nil || !v1alpha1.RunPhase(f.end.Phase).Final() {
		return nil, err
	}
	run = run.DeepCopy()
	runstatus.Set(run, runstatus.State{Phase: v1alpha1.RunPhase(f.end.Phase), Reason: f.end.Reason, Message: f.end.Text}, f.end.Time)
	return run, nil
}

func (f *Follower) watch(ctx context.Context, run *v1alpha1.AgentRun, updates chan<- update) error {
	pending, cancelPending := "", context.CancelFunc(func() {})
	defer func() { cancelPending() }()
	return f.Client.WatchRun(ctx, run, func(run *v1alpha1.AgentRun) {
		u := update{run: run}
		if run.Status.PendingApproval != pending {
			cancelPending()
			pending = run.Status.PendingApproval
			if pending != "" {
				u.pendingApproval = &pendingApproval{name: pending}
				u.pendingApproval.ctx, cancelPending = context.WithCancel(ctx)
			}
		}
		send(ctx, updates, u)
	})
}

func send[T any](ctx context.Context, to chan<- T, value T) {
	select {
	case to <- value:
	case <-ctx.Done():
	}
}

func (f *Follower) showLine(line logLine) error {
	if line.err != nil {
		return f.OnJournalError(line.err)
	}
	f.lostEntries = f.lostEntries || line.first && line.Type != journal.Start && !f.shown[keyOf(line.Entry)]
	if line.Type == journal.End {
		f.end = &line.Entry
	}
	return f.showOnce(line.Entry)
}

func (f *Follower) showOnce(e journal.Entry) error {
	key := keyOf(e)
	if f.shown[key] {
		return nil
	}
	f.shown[key], f.logged[e.Approval] = true, true
	return f.Show(e)
}

// showState prints why a run is waiting, for the states that the journal does not record.
func (f *Follower) showState(run *v1alpha1.AgentRun) error {
	before, now := f.state, runstatus.Of(run)
	f.state = now
	switch {
	case now == before:
		return nil
	case now.Stuck:
		return f.Status.Write(f.Status.Line(terminal.Red, "stuck", now.Reason+": "+now.Message))
	case now.Reason == v1alpha1.ReasonParked:
		return f.Status.Write(f.Status.Line(terminal.Faint, "status", "The run is parked, and gets a new pod on the decision."))
	case now.Phase == v1alpha1.RunPending, now.Phase == v1alpha1.RunSuspended, now.Reason == v1alpha1.ReasonCancelling, before.Stuck && !now.Phase.Final():
		return f.Status.Write(f.Status.Line(terminal.Faint, "status", now.Message))
	}
	return nil
}
