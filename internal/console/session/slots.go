package session

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// The most that one person has open at once, in all their sessions. Everybody shares the console's memory.
const (
	maxRequests = 16
	MaxStreams  = 32
)

type slots struct{ requests, streams *semaphore.Weighted }

func newSlots() slots {
	return slots{requests: semaphore.NewWeighted(maxRequests), streams: semaphore.NewWeighted(MaxStreams)}
}

// StartRequest waits until the person has room for one more request, or ctx ends. Call done only if ok is true.
func (s *Session) StartRequest(ctx context.Context) (done func(), ok bool) {
	return func() { s.slots.requests.Release(1) }, s.slots.requests.Acquire(ctx, 1) == nil
}

// StartStream is StartRequest for a stream. It does not wait, as the other streams may never end.
func (s *Session) StartStream() (done func(), ok bool) {
	return func() { s.slots.streams.Release(1) }, s.slots.streams.TryAcquire(1)
}
