package session

import (
	"context"
	"crypto/sha256"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/policy"
)

// LeaseState is what the gateway last said about the run.
type LeaseState struct {
	// Gate is nil while a policy is missing or invalid.
	Gate *policy.Gate
	// PolicyDigest changes whenever an enforced policy changes.
	PolicyDigest         string
	Limits               v1alpha1.Limits
	Cancelled, Suspended bool
	// PolicyVersions and CancelledBy are for the journal.
	PolicyVersions []journal.PolicyVersion
	CancelledBy    string
	// Replaced is closed when a newer state arrives.
	Replaced chan struct{}

	revision string
	expires  time.Time
}

// InForce reports whether there is a policy, and the gateway has confirmed it recently enough to act on.
func (s LeaseState) InForce() bool { return s.Gate != nil && time.Now().Before(s.expires) }

// Lease keeps the run's policy current. An agent that cannot renew its lease starts no call.
type Lease struct {
	gateway  Gateway
	sandbox  v1alpha1.Sandbox
	clock    *Clock
	shutdown *Shutdown
	image    policy.Image

	mu       sync.Mutex
	state    LeaseState
	lastGate *policy.Gate
}

func newLease(gateway Gateway, sandbox v1alpha1.Sandbox, clock *Clock, shutdown *Shutdown) *Lease {
	return &Lease{gateway: gateway, sandbox: sandbox, clock: clock, shutdown: shutdown, state: LeaseState{Replaced: make(chan struct{})}}
}

// Current returns the latest state, which may have expired.
func (l *Lease) Current() LeaseState {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.state
}

// LastGate returns the gate of the last policy that was valid. It is nil if this pod has never had one.
func (l *Lease) LastGate() *policy.Gate {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.lastGate
}

// Await returns a state that is in force and not suspended. The active clock stops while it waits.
func (l *Lease) Await(ctx context.Context) (LeaseState, error) {
	for {
		state := l.Current()
		switch {
		case ctx.Err() != nil:
			return state, context.Cause(ctx)
		case state.Cancelled:
			return state, ErrCancelled
		case state.InForce() && !state.Suspended:
			return state, nil
		}
		resume := l.clock.Pause()
		select {
		case <-state.Replaced:
		case <-ctx.Done():
		}
		resume()
	}
}

// SetImage adapts the current gate and all later ones to the toolbox's image. Call it before Keep.
func (l *Lease) SetImage(image policy.Image) {
	l.image = image
	if state := l.Current(); state.Gate != nil {
		state.Gate = state.Gate.ForImage(image)
		l.replace(state)
	}
}

// Keep renews the lease until ctx ends or the run is cancelled.
func (l *Lease) Keep(ctx context.Context) error {
	for !l.Current().Cancelled {
		if _, err := l.renew(ctx); err != nil {
			return err
		}
	}
	return ErrCancelled
}

func (l *Lease) renew(ctx context.Context) (gatewayrpc.Assignment, error) {
	state := l.Current()
	assignment, expires, err := l.gateway.Sync(ctx, gatewayrpc.Sync{Revision: state.revision, Globs: true})
	if err != nil {
		return assignment, err
	}
	spec := assignment.Spec // It is nil if nothing has changed.
	if spec != nil {
		state = l.stateOf(assignment)
	}
	state.expires = expires
	l.replace(state)
	if state.Suspended && !state.Cancelled && spec != nil && spec.Persistence != nil {
		l.shutdown.Request(ErrSuspended)
	}
	return assignment, nil
}

func (l *Lease) stateOf(assignment gatewayrpc.Assignment) LeaseState {
	spec := assignment.Spec
	state := LeaseState{
		PolicyDigest: fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s", policy.WithoutAudit(assignment.Policies)))),
		Limits:       spec.Limits.WithDefaults(), Cancelled: spec.Cancel, Suspended: spec.Suspend, revision: assignment.Revision,
		PolicyVersions: assignment.PolicyVersions, CancelledBy: assignment.CancelledBy,
	}
	gate, err := l.loadGate(assignment)
	if err != nil {
		slog.Warn("Pausing until the policy is mended", "cause", err)
		return state
	}
	state.Gate, state.Limits = gate, gate.Limits(spec.Limits)
	return state
}

func (l *Lease) loadGate(assignment gatewayrpc.Assignment) (*policy.Gate, error) {
	if assignment.Hold != "" {
		return nil, fmt.Errorf("the gateway says: %s", assignment.Hold)
	}
	gate, err := policy.LoadGate(assignment.Policies, assignment.Spec.IsUnattended())
	if err != nil {
		return nil, err
	}
	if !slices.Contains(gate.Backends(), l.sandbox) {
		return nil, fmt.Errorf("sandbox.backends does not allow %s", l.sandbox)
	}
	return gate.WithCandidates(policy.LoadCandidates(policy.Load, assignment.Candidates)).ForImage(l.image), nil
}

func (l *Lease) replace(state LeaseState) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.state.Replaced)
	state.Replaced = make(chan struct{})
	l.state = state
	if state.Gate != nil {
		l.lastGate = state.Gate
	}
}
