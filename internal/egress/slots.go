package egress

import (
	"context"
	"sync"
	"time"
)

const (
	maxConnections = 128
	// minIdleToEvict is how long a connection must have been idle before it is closed to make room for another.
	minIdleToEvict = 5 * time.Minute
)

// slots limits the clients that a session serves at once. An idle client keeps its slot until another client needs it,
// because it may be waiting for a slow answer.
type slots struct {
	taken chan struct{}

	mu sync.Mutex
	// holders has, for each client with a slot, the function that disconnects it.
	holders map[*countingConn]func()
}

func newSlots() *slots {
	return &slots{taken: make(chan struct{}, maxConnections), holders: map[*countingConn]func(){}}
}

// acquire waits for a slot, until ctx ends. It returns the client's context, which ends if the client is evicted.
func (s *slots) acquire(ctx context.Context, client *countingConn) (_ context.Context, release func(), acquired bool) {
	if !s.waitForRoom(ctx) {
		return nil, nil, false
	}
	ctx, cancel := context.WithCancel(ctx)
	client.markActive()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holders[client] = cancel
	return ctx, func() {
		cancel()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.holders, client)
		<-s.taken
	}, true
}

func (s *slots) waitForRoom(ctx context.Context) bool {
	for {
		select {
		case s.taken <- struct{}{}:
			return true
		case <-ctx.Done():
			return false
		case <-time.After(s.evictIfFull()):
		}
	}
}

// evictIfFull disconnects the client that has been idle for longest, if no slot is free and the client has been idle
// for long enough. It returns when to try again.
func (s *slots) evictIfFull() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.holders) < maxConnections {
		return minIdleToEvict
	}
	var longest time.Duration
	var evict func()
	for client, disconnect := range s.holders {
		if idle := client.idleFor(); idle > longest {
			longest, evict = idle, disconnect
		}
	}
	if longest < minIdleToEvict {
		return minIdleToEvict - longest
	}
	evict()
	return minIdleToEvict
}
