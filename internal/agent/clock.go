package agent

import (
	"context"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
)

const activeTimeCheck = 200 * time.Millisecond

// activeClock measures the time in which nothing was waited for. It starts when it is first used.
type activeClock struct {
	mu      sync.Mutex
	spent   time.Duration
	last    time.Time
	waiters int
}

// advance brings the clock up to date, adds to the number of waiters, and returns the time spent.
func (c *activeClock) advance(waiters int) time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := time.Now()
	if c.waiters == 0 && !c.last.IsZero() {
		c.spent += now.Sub(c.last)
	}
	c.last = now
	c.waiters += waiters
	return c.spent
}

// startAt sets the time that earlier pods have spent.
func (c *activeClock) startAt(spent time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.spent = spent
}

// pause stops the clock until resume is called.
func (c *activeClock) pause() (resume func()) {
	c.advance(+1)
	return func() { c.advance(-1) }
}

// watchActiveTime returns when the run has used up its active time, or ctx ends.
func (a *agent) watchActiveTime(ctx context.Context) error {
	for {
		if limit := a.lease.terms().limits.ActiveTime.Duration; a.clock.advance(0) >= limit {
			return failure(v1alpha1.ReasonActiveTimeLimit, "The run used its %s of active time; create a new run with a higher spec.limits.activeTime.", limit)
		}
		if err := sleep(ctx, activeTimeCheck); err != nil {
			return err
		}
	}
}
