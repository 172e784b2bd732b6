package agent

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/internal/agent/conversation"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

const drainCheck = 20 * time.Millisecond

// departure lets an agent stop at a safe point: with no call running, and no turn that is being paid for.
type departure struct {
	mu sync.Mutex
	// why is the first reason that was given, and requested is closed then.
	why       *ending
	requested chan struct{}
	busy      int
}

func newDeparture() *departure { return &departure{requested: make(chan struct{})} }

func (d *departure) request(why *ending) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.why == nil {
		d.why = why
		close(d.requested)
	}
}

// after puts any departure off until work is done. Once one is requested no work begins, and it waits for ctx to end.
func (d *departure) after(ctx context.Context, work func() error) error {
	d.mu.Lock()
	if d.why != nil {
		d.mu.Unlock()
		<-ctx.Done()
		return context.Cause(ctx)
	}
	d.busy++
	d.mu.Unlock()
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		d.busy--
	}()
	return work()
}

func (d *departure) idle() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.busy == 0
}

// awaitDeparture returns why the agent is to stop, once it has reached a safe point or its pod can wait no longer.
func (a *agent) awaitDeparture(ctx, pod context.Context) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer context.AfterFunc(pod, func() {
		a.departure.request(errPodStopping)
		time.AfterFunc(a.Drain, func() { giveUp(errPodStopping) })
	})()
	select {
	case <-a.departure.requested:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	// A turn that is held up, as by a server that is away, is not worth the wait.
	for !a.departure.idle() && (!a.heldUp() || a.conversation.State().Step != conversation.Asking) {
		if err := sleep(ctx, drainCheck); err != nil {
			return err
		}
	}
	return a.departure.why
}

// leave ends this pod's part in a run that has persistence. All that the next one needs is on the volume.
func (a *agent) leave(ctx context.Context, why gatewayrpc.Cause) error {
	if err := a.record(journal.Entry{Type: journal.Leave, Reason: why.Reason, Text: why.Message}); err != nil {
		slog.Warn("The journal does not say why the agent left", "error", err)
	}
	p := a.currentProgress()
	return a.Gateway.Finish(ctx, gatewayrpc.Finish{Cause: why, Usage: p.Usage, VerdictsByRule: p.VerdictsByRule, Commit: p.Commit, JournalBytes: p.JournalBytes})
}

func (a *agent) toolboxLost() bool {
	select {
	case <-a.Toolbox.Done():
	case <-cmp.Or(a.Git, a.Toolbox).Done():
	default:
		return false
	}
	return true
}
