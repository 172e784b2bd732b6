package session

import (
	"context"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// Outage is a kind of failure that the agent waits out.
type Outage struct {
	// Reason is shown in the run's status meanwhile.
	Reason string
	// FirstDelay and MaxDelay bound the pause between attempts.
	FirstDelay, MaxDelay time.Duration
}

// Delays returns the pauses between attempts.
func (o Outage) Delays() backoff.BackOff {
	return &backoff.ExponentialBackOff{InitialInterval: o.FirstDelay, Multiplier: 2, MaxInterval: o.MaxDelay}
}

// Retry makes an attempt, and repeats it while its error is retryable, showing the error in the run's status.
// It returns the last error once the OutageTimeout has passed or ctx has ended.
func (s *Session) Retry(ctx context.Context, outage Outage, retryable func(error) bool, attempt func() error) error {
	defer s.Progress.StopWaiting()
	delays := outage.Delays()
	for {
		err := attempt()
		if !retryable(err) {
			return err
		}
		if timedOut := s.Progress.SetWaiting(outage.Reason, err.Error()); timedOut {
			return err
		}
		if stopped := Sleep(ctx, min(delays.NextBackOff(), s.OutageTimeout)); stopped != nil {
			return err
		}
	}
}
