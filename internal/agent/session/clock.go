package session

import (
	"context"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const activeTimeCheck = 200 * time.Millisecond

// Clock measures a run's active time, which leaves out the time spent waiting. It starts when it is first used.
type Clock struct {
	mu      sync.Mutex
	elapsed time.Duration
	last    time.Time
	waiters int
}

// Elapsed returns the active time so far.
func (c *Clock) Elapsed() time.Duration { return c.advance(0) }

// Pause stops the clock until resume is called. Pauses may overlap.
func (c *Clock) Pause() (resume func()) {
	c.advance(+1)
	return func() { c.advance(-1) }
}

// advance brings the clock up to date, changes the number of waiters, and returns the active time.
func (c *Clock) advance(waiters int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.waiters == 0 && !c.last.IsZero() {
		c.elapsed += now.Sub(c.last)
	}
	c.last = now
	c.waiters += waiters
	return c.elapsed
}

func (c *Clock) set(elapsed time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.elapsed = elapsed
}

// WatchActiveTime returns when the run has used up its active time, or ctx ends.
func (s *Session) WatchActiveTime(ctx context.Context) error {
	for {
		if limit := s.Lease.Current().Limits.ActiveTime.Duration; s.Clock.Elapsed() >= limit {
			return Failure(v1alpha1.ReasonActiveTimeLimit, "The run used its %s of active time; create a new run with a higher spec.limits.activeTime.", limit)
		}
		if err := Sleep(ctx, activeTimeCheck); err != nil {
			return err
		}
	}
}
