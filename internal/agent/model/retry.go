package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// RetryPolicy configures retries and timeouts. A field that is not positive takes its default.
type RetryPolicy struct {
	// Attempts is how often a request is tried at most. The default is 8.
	Attempts int
	// FirstDelay is the wait before the second attempt. Each later wait doubles. The default is a second.
	FirstDelay time.Duration
	// IdleTimeout ends an attempt once the server has sent nothing for this long. The default is five minutes, because a
	// model may think, or read a long prompt, without sending anything.
	IdleTimeout time.Duration
	// MaxDelay is the longest Retry-After that the client waits for. If a server asks for longer, requests fail without
	// being sent until that time has passed. The default and the maximum are five minutes.
	MaxDelay time.Duration
}

const (
	maxBackoff    = time.Minute
	maxRetryAfter = 5 * time.Minute
)

func (p RetryPolicy) withDefaults() RetryPolicy {
	if p.Attempts <= 0 {
		p.Attempts = 8
	}
	if p.FirstDelay <= 0 {
		p.FirstDelay = time.Second
	}
	if p.IdleTimeout <= 0 {
		p.IdleTimeout = 5 * time.Minute
	}
	if p.MaxDelay <= 0 || p.MaxDelay > maxRetryAfter {
		p.MaxDelay = maxRetryAfter
	}
	return p
}

func (p RetryPolicy) do(ctx context.Context, onRetry func(error, time.Duration), try func() *Error) error {
	waits := backoff.ExponentialBackOff{
		InitialInterval: p.FirstDelay, Multiplier: 2, RandomizationFactor: 0.25, MaxInterval: maxBackoff,
	}
	for n := 1; ; n++ {
		failure := try()
		switch {
		case failure == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case failure.Kind == Unavailable && failure.retryAfter > p.MaxDelay:
			return waitTooLongError(failure)
		case failure.Kind != Unavailable || n >= p.Attempts:
			return failure
		}
		wait := max(waits.NextBackOff(), failure.retryAfter)
		if onRetry != nil {
			onRetry(failure, wait)
		}
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func waitTooLongError(failure *Error) *Error {
	if failure.Status == http.StatusTooManyRequests && failure.retryAfter > maxRetryAfter {
		failure.Kind = QuotaSpent
	}
	failure.Message += fmt.Sprintf(" (the server asks for a wait of %s)", failure.retryAfter.Round(time.Second))
	return failure
}

// cooldown is a period in which the client sends nothing, because the server asked for more than MaxDelay.
type cooldown struct {
	cause *Error
	until time.Time
}

// cooldownAfter returns a cooldown if err asks for a wait between MaxDelay and maxRetryAfter, and otherwise nil.
func (p RetryPolicy) cooldownAfter(err error) *cooldown {
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Kind != Unavailable || failure.retryAfter <= p.MaxDelay || failure.retryAfter > maxRetryAfter {
		return nil
	}
	return &cooldown{cause: failure, until: time.Now().Add(failure.retryAfter)}
}
