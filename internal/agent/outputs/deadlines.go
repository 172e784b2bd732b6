package outputs

import (
	"context"
	"errors"
	"time"
)

const (
	// defaultStopGrace is a little less than both the pod's termination grace period and the time that the manager
	// gives a cancelled run.
	defaultStopGrace = 25 * time.Second
	// longCancelGrace is a little less than the time that the manager gives a cancelled run with persistence or S3.
	longCancelGrace = 4 * time.Minute
)

var errOutOfTime = errors.New("the run had to stop before that was complete")

// deadlines end each step of storing early enough to leave time for the next. None is set until the
// run is cancelled or its pod is told to stop.
type deadlines struct {
	listing, upload, packing deadline
	// report ends when the pod's time is up.
	report context.Context
}

// deadline has a context that ends a margin before the agent's time is up.
type deadline struct {
	ctx    context.Context
	cancel context.CancelCauseFunc
	margin time.Duration
}

func newDeadlines(report context.Context, stopGrace time.Duration) deadlines {
	before := func(margin time.Duration) deadline {
		ctx, cancel := context.WithCancelCause(report)
		return deadline{ctx: ctx, cancel: cancel, margin: margin}
	}
	return deadlines{listing: before(stopGrace / 3), upload: before(stopGrace / 4), packing: before(stopGrace / 6), report: report}
}

// set gives the agent this much time from now. It never extends an earlier deadline.
func (d deadlines) set(remaining time.Duration) {
	for _, s := range []deadline{d.listing, d.upload, d.packing} {
		time.AfterFunc(remaining-s.margin, func() { s.cancel(errOutOfTime) })
	}
}

func (s *Store) cancelGrace() time.Duration {
	if s.Session.Persistent() || s.UsesS3() {
		return longCancelGrace
	}
	return s.StopGrace
}
