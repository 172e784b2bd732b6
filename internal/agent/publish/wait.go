package publish

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/forge"
	"gatehouse.dev/gatehouse/internal/agent/session"
	"gatehouse.dev/gatehouse/internal/repository"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	firstDelay = time.Second
	// maxDelay is long, so that retries with a wrong credential do not lock the account.
	maxDelay = time.Minute
	// maxRateLimitWait outlasts a limit that is counted by the hour. maxSpread bounds the random time added to a wait.
	maxRateLimitWait = 75 * time.Minute
	maxSpread        = 5 * time.Minute
	// maxRaces is how often an attempt may lose to another writer before that counts as an outage.
	maxRaces = 3
)

// waits decides how long to wait after each failed attempt.
type waits struct {
	outageTimeout time.Duration
	// outage and limited are how long it has taken so far to wait out outages and rate limits.
	outage, limited time.Duration
	delay           time.Duration
}

// next returns the pause before the next attempt, or false if the time is up. took is how long the attempt lasted.
// Each pause has a random part, so that the runs of a batch do not all come back at once.
func (w *waits) next(reason string, retryAfter, took time.Duration) (time.Duration, bool) {
	w.delay = min(max(2*w.delay, firstDelay), maxDelay)
	pause := w.delay/2 + jitter(w.delay)
	if retryAfter > 0 {
		pause = retryAfter + jitter(min(max(retryAfter, w.delay), maxSpread))
	}
	if reason == v1alpha1.ReasonForgeRateLimited {
		left := maxRateLimitWait - w.limited
		w.limited += took + pause
		return pause, retryAfter < left
	}
	left := w.outageTimeout - w.outage - took
	w.outage += took + pause
	return min(pause, left), left > 0
}

func jitter(limit time.Duration) time.Duration {
	return rand.N(limit) //nolint:gosec // It only spreads the load.
}

// outageOf returns the reason under which a run waits for an error to pass, or "" if it will not pass.
func outageOf(err error) (reason string, retryAfter time.Duration) {
	if failed, ok := errors.AsType[*forge.Error](err); ok {
		return map[forge.Kind]string{
			forge.Unavailable: v1alpha1.ReasonForgeUnavailable, forge.Exists: v1alpha1.ReasonForgeUnavailable,
			forge.RateLimited: v1alpha1.ReasonForgeRateLimited, forge.CredentialRefused: v1alpha1.ReasonForgeCredentialRefused,
		}[failed.Kind], failed.RetryAfter
	}
	switch {
	case errors.Is(err, repository.ErrUnavailable), errors.Is(err, repository.ErrBranchMoved):
		return v1alpha1.ReasonForgeUnavailable, 0
	case errors.Is(err, repository.ErrRateLimited):
		return v1alpha1.ReasonForgeRateLimited, 0
	case errors.Is(err, repository.ErrCredentialRefused):
		return v1alpha1.ReasonForgeCredentialRefused, 0
	}
	return "", 0
}

func isKind(err error, kind forge.Kind) bool {
	failed, ok := errors.AsType[*forge.Error](err)
	return ok && failed.Kind == kind
}

// retry repeats an attempt while the forge is down, limits the rate or refuses the credential. None of it is active time.
func (d *delivery) retry(ctx context.Context, attempt func(context.Context, *connection) error) error {
	defer d.Session.Clock.Pause()()
	defer d.Session.Progress.StopWaiting()
	w, races := waits{outageTimeout: d.Session.OutageTimeout}, 0
	for {
		if _, err := d.Dispatcher.Await(ctx); err != nil {
			return err
		}
		started := time.Now()
		err := d.connected(ctx, attempt)
		reason, retryAfter := outageOf(err)
		switch lostRace := isKind(err, forge.Exists) || errors.Is(err, repository.ErrBranchMoved); {
		case err != nil && ctx.Err() != nil:
			return context.Cause(ctx)
		case isKind(err, forge.Refused):
			return refused("The forge refused: %s", text.Line(err.Error(), maxQuoted))
		case reason == "":
			return err
		case lostRace && races < maxRaces:
			races++
			continue
		}
		message := d.describeOutage(reason, retryAfter, err)
		pause, inTime := w.next(reason, retryAfter, time.Since(started))
		if !inTime {
			return session.Failure(reason, "The run gave up waiting, and its patch is kept. %s", message)
		}
		d.Session.Progress.SetWaiting(reason, message)
		if err := session.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (d *delivery) describeOutage(reason string, retryAfter time.Duration, err error) string {
	cause := text.Line(err.Error(), maxQuoted)
	switch {
	case reason == v1alpha1.ReasonForgeCredentialRefused:
		return fmt.Sprintf("The Secret %q needs a credential that may push to the repository and open pull requests: %s", d.spec.SecretRef.Name, cause)
	case retryAfter > 0:
		return fmt.Sprintf("The forge asks for a wait of %s: %s", retryAfter.Round(time.Second), cause)
	}
	return "While publishing: " + cause
}
