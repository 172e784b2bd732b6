package dispatch

import (
	"context"
	"errors"
)

// maxParallel bounds the calls that run at once, as they share the toolbox's memory.
const maxParallel = 8

// lockMode is how many of the lock's slots a call takes.
type lockMode int64

const (
	// shared is for a call that needs no approval.
	shared lockMode = 1
	// exclusive is held from a call's first question to its result. No other call can then change what a person
	// was shown, and an approved process cannot remove the mounts that confine an unapproved one.
	exclusive lockMode = maxParallel
)

// errNeedsApproval says that a call cannot go on under the shared lock.
var errNeedsApproval = errors.New("the call needs approval")

// withLock runs a part of a call under the lock. A call that held the exclusive lock when an earlier pod
// stopped is the first to get the lock in this pod, unless the driver has put other calls before it.
func (d *Dispatcher) withLock(ctx context.Context, c *call, mode lockMode, work func() error) error {
	h := &d.history
	if c.ID == h.lockHolder {
		if mode != exclusive {
			return errNeedsApproval
		}
		defer close(h.lockReleased)
	} else if h.lockHolder != "" && !c.precedesLockHolder {
		select {
		case <-h.lockReleased:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	return d.hold(ctx, mode, work)
}

// hold runs work under the lock.
func (d *Dispatcher) hold(ctx context.Context, mode lockMode, work func() error) error {
	if err := d.lock.Acquire(ctx, int64(mode)); err != nil {
		return context.Cause(ctx)
	}
	defer d.lock.Release(int64(mode))
	return work()
}
