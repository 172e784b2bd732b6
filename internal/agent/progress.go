package agent

import (
	"context"
	"log/slog"
	"reflect"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

// Each report is a write to the API server, so reports are coalesced: a short run makes none.
const (
	waitingReportDelay = time.Second
	usageReportDelay   = 5 * time.Second
)

// progress holds what the agent reports beside its journal: what it is waiting for, and how models have failed.
type progress struct {
	mu          sync.Mutex
	waiting     gatewayrpc.Cause
	since       time.Time
	modelErrors v1alpha1.ModelErrors
}

func (p *progress) countModelError(kind model.Kind) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch count := &p.modelErrors; kind {
	case model.Unavailable:
		count.Unavailable++
	case model.KeyRefused:
		count.KeyRefused++
	case model.QuotaSpent:
		count.QuotaSpent++
	case model.ContextOverflow:
		count.ContextOverflow++
	case model.GarbledCall:
		count.GarbledCall++
	case model.BadRequest:
		count.BadRequest++
	}
}

// waitFor notes that something holds the agent up, and stops the active clock until stopWaiting.
// It returns how long the agent has been held up.
func (a *agent) waitFor(reason, message string) time.Duration {
	a.progress.mu.Lock()
	defer a.progress.mu.Unlock()
	if a.progress.waiting.Reason == "" {
		a.progress.since = time.Now()
		a.clock.advance(+1)
	}
	a.progress.waiting = gatewayrpc.Cause{Reason: reason, Message: message}
	return time.Since(a.progress.since)
}

func (a *agent) stopWaiting() {
	a.progress.mu.Lock()
	defer a.progress.mu.Unlock()
	if a.progress.waiting.Reason != "" {
		a.clock.advance(-1)
	}
	a.progress.waiting = gatewayrpc.Cause{}
}

func (a *agent) heldUp() bool {
	a.progress.mu.Lock()
	defer a.progress.mu.Unlock()
	return a.progress.waiting.Reason != ""
}

func (a *agent) currentProgress() gatewayrpc.Progress {
	a.progress.mu.Lock()
	defer a.progress.mu.Unlock()
	p := gatewayrpc.Progress{Usage: a.conversation.Usage(), VerdictsByRule: a.conversation.VerdictsByRule(), Commit: a.checkedOut()}
	p.Usage.ModelErrors = a.progress.modelErrors
	if a.persistent() {
		p.JournalBytes = a.Journal.Synced()
	}
	if a.lease.terms().suspended && a.snapshots.paused.Load() && a.departure.idle() {
		p.Waiting = errSuspended.Cause
	} else if time.Since(a.progress.since) >= waitingReportDelay {
		p.Waiting = a.progress.waiting
	}
	return p
}

// reportProgress keeps the run's status roughly current until ctx ends.
func (a *agent) reportProgress(ctx context.Context) {
	var reported gatewayrpc.Progress
	last := time.Now()
	for sleep(ctx, waitingReportDelay) == nil {
		p := a.currentProgress()
		urgent := p.Waiting.Reason != reported.Waiting.Reason
		// These go along with other news, and are not worth a write of their own.
		reported.Usage.Verdicts, reported.VerdictsByRule, reported.Usage.ModelErrors = p.Usage.Verdicts, p.VerdictsByRule, p.Usage.ModelErrors
		if reflect.DeepEqual(p, reported) || !urgent && time.Since(last) < usageReportDelay {
			continue
		}
		if err := a.Gateway.Progress(ctx, p); err != nil && ctx.Err() == nil {
			slog.Warn("Could not report progress", "error", err)
		}
		reported, last = p, time.Now()
	}
}
