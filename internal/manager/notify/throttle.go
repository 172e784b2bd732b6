package notify

import (
	"context"
	"errors"
	"sync"
	"time"
)

const (
	// slackInterval is Slack's rate limit. Slack may accept a faster burst, and then not show all of it.
	slackInterval = time.Second
	// maxHold keeps one wrong Retry-After from stopping all notifications for good.
	maxHold = time.Hour
)

// Throttle is what the senders to one receiver share. It keeps Slack's rate limit, and holds all senders back when a receiver
// answers one with Retry-After.
type Throttle struct {
	// slackTurn is full from the start of a message to Slack until slackInterval after its end. It is nil for other formats.
	slackTurn chan struct{}

	mu        sync.Mutex
	heldUntil time.Time
	heldBy    RefusedError
}

// NewThrottle returns the Throttle for a receiver of a format.
func NewThrottle(format Format) *Throttle {
	if format == Slack {
		return &Throttle{slackTurn: make(chan struct{}, 1)}
	}
	return &Throttle{}
}

// Do calls send when its turn has come. During a hold, it instead returns the refusal that began the hold, with the time
// that is left as its RetryAfter.
func (t *Throttle) Do(ctx context.Context, send func() (sent bool, err error)) error {
	var pause time.Duration
	if t.slackTurn != nil {
		select {
		case t.slackTurn <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
		defer func() { time.AfterFunc(pause, func() { <-t.slackTurn }) }()
	}
	if err := t.held(); err != nil {
		return err
	}
	sent, err := send()
	if sent {
		pause = slackInterval
	}
	if refused, ok := errors.AsType[*RefusedError](err); ok {
		t.hold(refused)
	}
	return err
}

func (t *Throttle) hold(refused *RefusedError) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if until := time.Now().Add(refused.RetryAfter); until.After(t.heldUntil) {
		t.heldUntil, t.heldBy = until, *refused
	}
}

func (t *Throttle) held() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	refused := t.heldBy
	refused.RetryAfter = time.Until(t.heldUntil)
	if refused.RetryAfter <= 0 {
		return nil
	}
	return &refused
}
