// Package session holds what all parts of an agent share while its pod lives: the run's spec, the lease on its
// policy, the journal, the reports to the gateway, and the way in which the agent stops.
package session

import (
	"context"
	"fmt"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/dispatch/usage"
)

// Gateway is the agent's link to the cluster. gatewayrpc.Client documents the methods.
type Gateway interface {
	Start(context.Context, gatewayrpc.Start) error
	Sync(context.Context, gatewayrpc.Sync) (gatewayrpc.Assignment, time.Time, error)
	Progress(context.Context, gatewayrpc.Progress) error
	Ask(context.Context, gatewayrpc.Ask) (gatewayrpc.Answer, error)
	Await(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error)
	Claim(context.Context, gatewayrpc.ApprovalRef) (gatewayrpc.Answer, error)
	Snapshot(context.Context, gatewayrpc.Snapshot) error
	Replace(context.Context, v1alpha1.Checksum) error
	Finish(context.Context, gatewayrpc.Finish) error
	RelaySpans(ctx context.Context, spans []byte) gatewayrpc.SpansResult
	ReportSpansLost(context.Context, gatewayrpc.SpansLost) error
}

// Config is what a Session works with.
type Config struct {
	Gateway Gateway
	Journal *journal.Journal
	// Sandbox is the backend that the toolbox was started with.
	Sandbox v1alpha1.Sandbox
	// OutageTimeout is how long the agent waits for a server or a credential to be mended before it fails the run.
	OutageTimeout time.Duration
}

// Session is one pod's part of a run.
type Session struct {
	Config
	// Spec is the run's spec as it first arrived. The Lease has the fields that can change.
	Spec *v1alpha1.AgentRunSpec
	// Run has the run's name, namespace and UID.
	Run metav1.ObjectMeta

	Lease    *Lease
	Clock    *Clock
	Shutdown *Shutdown
	Progress *Progress
	Usage    *usage.Meter

	observers []func(journal.Entry)
	policies  policyLog
}

// Open fetches the run from the gateway.
func Open(ctx context.Context, config Config) (*Session, gatewayrpc.Assignment, error) {
	s := &Session{Config: config, Clock: &Clock{}, Shutdown: newShutdown(), Usage: &usage.Meter{}}
	s.Lease = newLease(config.Gateway, config.Sandbox, s.Clock, s.Shutdown)
	assignment, err := s.Lease.renew(ctx)
	if err != nil {
		return nil, assignment, fmt.Errorf("fetching the run: %w", err)
	}
	s.Spec, s.Run = assignment.Spec, metav1.ObjectMeta{Name: assignment.Run, Namespace: assignment.Namespace, UID: assignment.UID}
	s.Progress = &Progress{session: s, sending: make(chan struct{}, 1), modelErrors: assignment.ModelErrors}
	s.Observe(s.Usage.Apply)
	s.Observe(s.Progress.apply)
	s.Observe(s.policies.apply)
	return s, assignment, nil
}

// Persistent reports whether the run has a volume, from which another pod can resume it.
func (s *Session) Persistent() bool { return s.Spec.Persistence != nil }

// Observe has each entry passed to a function from now on. Call it before any goroutine records.
func (s *Session) Observe(apply func(journal.Entry)) { s.observers = append(s.observers, apply) }

// Replay passes an entry of an earlier pod to the observers.
func (s *Session) Replay(e journal.Entry) {
	if e.ActiveMillis > 0 {
		s.Clock.set(time.Duration(e.ActiveMillis) * time.Millisecond)
	}
	s.notify(e)
}

// milestones are the entries that follow a piece of work.
var milestones = []journal.Type{journal.Continue, journal.Workspace, journal.Turn, journal.Result, journal.Proposal, journal.Leave}

// Record appends an entry to the journal, and passes it to the observers.
func (s *Session) Record(e journal.Entry) error {
	if s.Persistent() && slices.Contains(milestones, e.Type) {
		e.ActiveMillis = s.Clock.Elapsed().Milliseconds()
		// If the node crashes, the journal must not describe a change that the workspace has lost.
		if err := s.Journal.SyncVolume(); err != nil {
			return err
		}
	}
	if err := s.Journal.Append(e); err != nil {
		return err
	}
	s.notify(e)
	return nil
}

func (s *Session) notify(e journal.Entry) {
	for _, apply := range s.observers {
		apply(e)
	}
}

// Sleep waits for d, unless ctx ends first.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
