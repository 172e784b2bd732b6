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

// logLag is how long a pod's log gets to show what led to a question, or to the pod's end.
const logLag = 2 * time.Second

// Follower takes a run to its end. Its functions are called one at a time.
type Follower struct {
	Client *client.Client
	// Status is where it says what holds the run up.
	Status terminal.Screen
	// Show is given each entry of the journal once.
	Show func(journal.Entry) error
	// NoJournal is told why the journal cannot be read. If it returns nil, the run is followed without.
	NoJournal func(error) error
	// OnApproval deals with an Approval that the run waits for. Its ctx ends when the run no longer does.
	OnApproval func(ctx context.Context, approval string)

	shown map[entryKey]bool
	// logged holds the Approvals that the journal has named.
	logged map[string]bool
	state  runstatus.State
	// end is the last entry, once a log has shown it, and gap is set if one has lost entries before it.
	end *journal.Entry
	gap bool
}

// question is an Approval that the run waits for.
type question struct {
	approval string
	// open ends when the run no longer waits.
	open context.Context
}

// update is a run as it now is, or why there will be no more. Its question is nil unless that is new.
type update struct {
	run      *v1alpha1.AgentRun
	question *question
	err      error
}

// Follow returns the run once it has ended and all of its journal was shown.
func (f *Follower) Follow(ctx context.Context, run *v1alpha1.AgentRun) (*v1alpha1.AgentRun, error) {
	f.shown, f.logged = map[entryKey]bool{}, map[string]bool{}
	if run.Status.Outputs.IsSnapshot() && client.BetweenPods(run) && !run.Status.Phase.Final() {
		// The next pod's log has the same entries, so a snapshot that cannot be read loses none.
		if err := f.Client.StoredJournal(ctx, run, f.showOnce); err != nil {
			_ = f.Status.Write(f.Status.Line(terminal.Faint, "status", "The journal so far cannot be read: "+err.Error()))
		}
	}
	run, err := f.untilEnd(ctx, run)
	if err != nil {
		return nil, err
	}
	// An archive may be large, out of the user's reach, or deleted by the run's TTL.
	if f.end != nil && !f.gap && f.end.Phase == string(run.Status.Phase) {
		return run, nil
	}
	var showErr error
	err = f.Client.Journal(ctx, run, func(e journal.Entry) error {
		showErr = f.showOnce(e)
		return showErr
	})
	if err != nil && showErr == nil {
		err = f.NoJournal(client.WithClaimHint(run, err))
	}
	return run, err
}

func (f *Follower) untilEnd(ctx context.Context, run *v1alpha1.AgentRun) (*v1alpha1.AgentRun, error) {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	// The buffer lets the watch go on while a person is asked, so that it can end the question.
	updates, logs := make(chan update, 256), podLogs{kube: f.Client, lines: make(chan logLine)}
	// Its error comes in turn, so that a run's deletion cannot overtake its end.
	go func(run *v1alpha1.AgentRun) { send(ctx, updates, update{err: f.watch(ctx, run, updates)}) }(run)

	var waiting *question
	var overdue <-chan time.Time
	for !run.Status.Phase.Final() {
		var err error
		var late bool
		select {
		case u := <-updates:
			if u.err != nil {
				return f.expired(ctx, run, &logs, u.err)
			}
			run, err = u.run, f.showState(u.run)
			if u.question != nil {
				waiting, overdue = u.question, time.After(logLag)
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
		if waiting != nil && (late || f.logged[waiting.approval]) {
			if waiting.open.Err() == nil {
				f.OnApproval(waiting.open, waiting.approval)
			}
			waiting = nil
		}
	}
	return run, f.drain(ctx, &logs)
}

// drain shows what the last pod's log still brings.
func (f *Follower) drain(ctx context.Context, logs *podLogs) error {
	for quiet := time.NewTimer(logLag); logs.pod != "" && f.end == nil; {
		select {
		case line := <-logs.lines:
			before := len(f.shown)
			if err := f.showLine(line); err != nil || line.err != nil {
				return err
			}
			if len(f.shown) > before {
				quiet.Reset(logLag)
			}
		case <-quiet.C:
			return nil
		case <-ctx.Done():
			return nil
		}
	}
	return nil
}

// expired returns the error of a watch, unless that has missed the end of a run which its TTL then deleted.
func (f *Follower) expired(ctx context.Context, run *v1alpha1.AgentRun, logs *podLogs, err error) (*v1alpha1.AgentRun, error) {
	if !errors.Is(err, client.ErrDeleted) || run.Spec.TTLSecondsAfterFinished == nil || f.drain(ctx, logs) != nil ||
		f.end == nil || !v1alpha1.RunPhase(f.end.Phase).Final() {
		return nil, err
	}
	run = run.DeepCopy()
	runstatus.Set(run, runstatus.State{Phase: v1alpha1.RunPhase(f.end.Phase), Reason: f.end.Reason, Message: f.end.Text}, f.end.Time)
	return run, nil
}

func (f *Follower) watch(ctx context.Context, run *v1alpha1.AgentRun, updates chan<- update) error {
	pending, settle := "", context.CancelFunc(func() {})
	defer func() { settle() }()
	return f.Client.WatchRun(ctx, run, func(run *v1alpha1.AgentRun) {
		u := update{run: run}
		if run.Status.PendingApproval != pending {
			settle()
			if pending = run.Status.PendingApproval; pending != "" {
				u.question = &question{approval: pending}
				u.question.open, settle = context.WithCancel(ctx)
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
		return f.NoJournal(line.err)
	}
	f.gap = f.gap || line.first && line.Type != journal.Start && !f.shown[keyOf(line.Entry)]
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

// showState says why a run does not go on, unless the journal does.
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
