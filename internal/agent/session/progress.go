package session

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

// Each report is a write to the API server, so reports are delayed and merged. A short run makes none.
const (
	waitingReportDelay = time.Second
	usageReportDelay   = 5 * time.Second
)

// Progress keeps the run's status current: its usage, what the agent is waiting for, and how models have failed.
type Progress struct {
	// Paused is set while a run without persistence is suspended, once its snapshot has been tried.
	Paused atomic.Bool

	session *Session
	// sending is full during a report, so that an older one cannot arrive after a newer one.
	sending     chan struct{}
	mu          sync.Mutex
	commit      string
	pullRequest *v1alpha1.PullRequestStatus
	waiting     gatewayrpc.Cause
	since       time.Time
	modelErrors v1alpha1.ModelErrors
}

func (p *Progress) apply(e journal.Entry) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch to := e.Publication; e.Type {
	case journal.Workspace:
		p.commit = e.Commit
	case journal.PullRequestResult:
		p.pullRequest = &v1alpha1.PullRequestStatus{
			State: v1alpha1.PullRequestState(e.Phase), Message: e.Text, URL: to.URL, Number: to.Number, Base: to.Base, Branch: to.Branch, Commit: e.Commit,
		}
	}
}

// CountModelError counts a request to a model that failed.
func (p *Progress) CountModelError(kind model.Kind) {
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

// SetWaiting shows in the status what the agent waits for, and stops the active clock until StopWaiting.
// It reports whether the wait has lasted for the session's OutageTimeout.
func (p *Progress) SetWaiting(reason, message string) (timedOut bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting.Reason == "" {
		p.since = time.Now()
		p.session.Clock.advance(+1)
	}
	p.waiting = gatewayrpc.Cause{Reason: reason, Message: message}
	return time.Since(p.since) >= p.session.OutageTimeout
}

// StopWaiting undoes SetWaiting, if that was called.
func (p *Progress) StopWaiting() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting.Reason != "" {
		p.session.Clock.advance(-1)
	}
	p.waiting = gatewayrpc.Cause{}
}

// WaitReason returns what the agent waits for, or "".
func (p *Progress) WaitReason() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.waiting.Reason
}

// Current returns the report that describes the run now.
func (p *Progress) Current() gatewayrpc.Progress {
	p.mu.Lock()
	defer p.mu.Unlock()
	s := p.session
	report := gatewayrpc.Progress{Usage: s.Usage.Total(), VerdictsByRule: s.Usage.VerdictsByRule(), Commit: p.commit, PullRequest: p.pullRequest}
	report.Usage.ModelErrors = p.modelErrors
	if s.Persistent() {
		report.JournalBytes = s.Journal.Synced()
	}
	if s.Lease.Current().Suspended && p.Paused.Load() && s.Shutdown.Idle() {
		report.Waiting = ErrSuspended.Cause
	} else if time.Since(p.since) >= waitingReportDelay {
		report.Waiting = p.waiting
	}
	return report
}

// Warn records a warning Event about a run that goes on.
func (p *Progress) Warn(ctx context.Context, reason, format string, args ...any) error {
	return p.send(ctx, gatewayrpc.Cause{Reason: reason, Message: fmt.Sprintf(format, args...)})
}

// Send reports the run's state now, and returns once the status has it.
func (p *Progress) Send(ctx context.Context) error { return p.send(ctx, gatewayrpc.Cause{}) }

func (p *Progress) send(ctx context.Context, warning gatewayrpc.Cause) error {
	select {
	case p.sending <- struct{}{}:
		defer func() { <-p.sending }()
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	report := p.Current()
	report.Warning = warning
	return p.session.Gateway.Progress(ctx, report)
}

// Report sends the gateway what has changed, until ctx ends.
func (p *Progress) Report(ctx context.Context) {
	var sent gatewayrpc.Progress
	sentAt := time.Now()
	for Sleep(ctx, waitingReportDelay) == nil {
		report := p.Current()
		urgent := report.Waiting.Reason != sent.Waiting.Reason
		// A change of these counters alone is not worth a write.
		sent.Usage.Verdicts, sent.VerdictsByRule, sent.Usage.ModelErrors = report.Usage.Verdicts, report.VerdictsByRule, report.Usage.ModelErrors
		if reflect.DeepEqual(report, sent) || !urgent && time.Since(sentAt) < usageReportDelay {
			continue
		}
		if err := p.Send(ctx); err != nil && ctx.Err() == nil {
			slog.Warn("Could not report progress", "error", err)
		}
		sent, sentAt = report, time.Now()
	}
}
