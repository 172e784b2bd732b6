package dispatch

import (
	"context"
	"errors"

	"golang.org/x/sync/semaphore"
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

// callLock is a readers-writer lock that serves waiters in order, and that a context can interrupt.
type callLock struct{ slots *semaphore.Weighted }

func newCallLock() callLock { return callLock{semaphore.NewWeighted(maxParallel)} }

// hold runs work under the lock.
func (l callLock) hold(ctx context.Context, mode lockMode, work func() error) error {
	if l.slots.Acquire(ctx, int64(mode)) != nil {
		return context.Cause(ctx)
	}
	defer l.slots.Release(int64(mode))
	return work()
}
