package agent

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
	"gatehouse.dev/gatehouse/internal/policy"
)

// terms are what the gateway last said, and how long that may be acted on.
type terms struct {
	revision string
	// gate is nil while a policy is missing or invalid.
	gate *policy.Gate
	// policies changes whenever one of the policies does, other than one in Audit.
	policies             string
	limits               v1alpha1.Limits
	cancelled, suspended bool
	until                time.Time
	// replaced is closed when newer terms arrive.
	replaced chan struct{}
}

func (t terms) inForce() bool { return t.gate != nil && time.Now().Before(t.until) }

// lease holds the latest terms.
type lease struct {
	mu     sync.Mutex
	latest terms
	// listed are the tools of the MCP servers, which each gate is given.
	listed policy.Listings
	// valid is the last gate that the terms had.
	valid *policy.Gate
}

func newLease() *lease { return &lease{latest: terms{replaced: make(chan struct{})}} }

func (l *lease) terms() terms {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.latest
}

// gateInForce returns nil while the agent must pause.
func (l *lease) gateInForce() *policy.Gate {
	if t := l.terms(); t.inForce() {
		return t.gate
	}
	return nil
}

// lastGate returns the latest gate, in force or not. It is nil if there has never been one.
func (l *lease) lastGate() *policy.Gate {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.valid
}

func (l *lease) replace(t terms) {
	l.mu.Lock()
	defer l.mu.Unlock()
	close(l.latest.replaced)
	t.replaced = make(chan struct{})
	l.set(t)
}

func (l *lease) set(t terms) {
	if t.gate != nil {
		t.gate = t.gate.WithListings(l.listed)
		l.valid = t.gate
	}
	l.latest = t
}

func (l *lease) listings() policy.Listings {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.listed
}

func (l *lease) offer(listed policy.Listings) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.listed = listed
	l.set(l.latest)
}

// keepLease renews the lease until ctx ends or the run is cancelled.
func (a *agent) keepLease(ctx context.Context) error {
	for !a.lease.terms().cancelled {
		if _, err := a.sync(ctx); err != nil {
			return err
		}
	}
	return errCancelled
}

// sync renews the lease once.
func (a *agent) sync(ctx context.Context) (gatewayrpc.Assignment, error) {
	t := a.lease.terms()
	assignment, until, err := a.Gateway.Sync(ctx, gatewayrpc.Sync{Revision: t.revision, Globs: true})
	if err != nil {
		return assignment, err
	}
	if spec := assignment.Spec; spec != nil {
		t = terms{revision: assignment.Revision, limits: spec.Limits.WithDefaults(), cancelled: spec.Cancel, suspended: spec.Suspend}
		t.policies = fmt.Sprintf("%x", sha256.Sum256(fmt.Appendf(nil, "%s", policy.WithoutAudit(assignment.Policies))))
		if t.gate, err = a.gateOf(assignment); err != nil {
			slog.Warn("Pausing until the policy is mended", "cause", err)
		} else {
			t.limits = t.gate.Limits(spec.Limits)
		}
	}
	t.until = until
	a.lease.replace(t)
	if t.suspended && !t.cancelled && assignment.Spec != nil && assignment.Spec.Persistence != nil {
		a.departure.request(errSuspended)
	}
	return assignment, nil
}

func (a *agent) gateOf(assignment gatewayrpc.Assignment) (*policy.Gate, error) {
	if assignment.Hold != "" {
		return nil, fmt.Errorf("the gateway says: %s", assignment.Hold)
	}
	gate, err := policy.LoadGate(assignment.Policies, assignment.Spec.IsUnattended())
	if err != nil {
		return nil, err
	}
	if !slices.Contains(gate.Backends(), a.Sandbox) {
		return nil, fmt.Errorf("sandbox.backends does not allow %s", a.Sandbox)
	}
	return gate.WithCandidates(policy.LoadCandidates(policy.Load, assignment.Candidates)).For(a.image), nil
}

// awaitTerms returns terms that may be acted on now. While there are none, it pauses.
func (a *agent) awaitTerms(ctx context.Context) (terms, error) {
	for {
		t := a.lease.terms()
		switch {
		case ctx.Err() != nil:
			return t, context.Cause(ctx)
		case t.cancelled:
			return t, errCancelled
		case t.inForce() && !t.suspended:
			// Every use of a policy starts here, so no tool runs under one whose hidden files are still in git.
			return t, a.hideFromGit(ctx, t)
		}
		resume := a.clock.pause()
		select {
		case <-t.replaced:
		case <-ctx.Done():
		}
		resume()
	}
}
