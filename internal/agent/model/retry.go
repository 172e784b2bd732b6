package model

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Patience says how long to bear with a server. A field that is not positive takes its default.
type Patience struct {
	// Attempts is the most that one request is tried. The default is 8.
	Attempts int
	// FirstWait comes before the second attempt and doubles after each. The default is a second.
	FirstWait time.Duration
	// IdleTimeout ends an attempt during which the server is silent for so long. The default is
	// five minutes, because a model may think, or read a long prompt, without sending anything.
	IdleTimeout time.Duration
	// LongestWait is the most that is waited when a server asks for it. If it asks for more, requests
	// fail at once, unsent, until that time is up. The default, and the most, is five minutes.
	LongestWait time.Duration
}

const (
	longestBackoff    = time.Minute
	longestRetryAfter = 5 * time.Minute
)

func (p Patience) withDefaults() Patience {
	if p.Attempts <= 0 {
		p.Attempts = 8
	}
	if p.FirstWait <= 0 {
		p.FirstWait = time.Second
	}
	if p.IdleTimeout <= 0 {
		p.IdleTimeout = 5 * time.Minute
	}
	if p.LongestWait <= 0 || p.LongestWait > longestRetryAfter {
		p.LongestWait = longestRetryAfter
	}
	return p
}

func (p Patience) retry(ctx context.Context, onRetry func(error, time.Duration), attempt func() *Error) error {
	waits := backoff.ExponentialBackOff{
		InitialInterval: p.FirstWait, Multiplier: 2, RandomizationFactor: 0.25, MaxInterval: longestBackoff,
	}
	for n := 1; ; n++ {
		failure := attempt()
		switch {
		case failure == nil:
			return nil
		case ctx.Err() != nil:
			return ctx.Err()
		case failure.Kind == Unavailable && failure.retryAfter > p.LongestWait:
			return tooLongToWait(failure)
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

func tooLongToWait(failure *Error) *Error {
	if failure.Status == http.StatusTooManyRequests && failure.retryAfter > longestRetryAfter {
		failure.Kind = QuotaSpent
	}
	failure.Message += fmt.Sprintf(" (the server asks for a wait of %s)", failure.retryAfter.Round(time.Second))
	return failure
}

// pause is a wait that a server asked for, and that was left to the caller.
type pause struct {
	cause *Error
	until time.Time
}

// pauseAfter is nil unless a request failed for a wait that is too long to sit out, and will soon be over.
func (p Patience) pauseAfter(err error) *pause {
	failure, ok := errors.AsType[*Error](err)
	if !ok || failure.Kind != Unavailable || failure.retryAfter <= p.LongestWait || failure.retryAfter > longestRetryAfter {
		return nil
	}
	return &pause{cause: failure, until: time.Now().Add(failure.retryAfter)}
}
