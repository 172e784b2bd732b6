package session

import (
	"context"
	"sync"
	"time"
)

// IdleCheck is how often those who wait for the agent to be idle look again.
const IdleCheck = 20 * time.Millisecond

// Work is a kind of work that a shutdown waits for.
type Work int

// The kinds of work.
const (
	// ToolCall is a call between its intent and its result.
	ToolCall Work = iota
	// ModelRequest is a request that is being paid for. A shutdown does not wait for one that an outage holds up.
	ModelRequest
)

// Shutdown lets an agent stop at a safe point, where no work is under way.
type Shutdown struct {
	mu sync.Mutex
	// reason is the first that was given. requested is closed when it is set.
	reason    *Ending
	requested chan struct{}
	running   map[Work]int
}

func newShutdown() *Shutdown {
	return &Shutdown{requested: make(chan struct{}), running: map[Work]int{}}
}

// Request has the agent stop once the work under way is done.
func (s *Shutdown) Request(reason *Ending) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.reason == nil {
		s.reason = reason
		close(s.requested)
	}
}

// UnlessRequested runs work, and has any shutdown wait for it. If a shutdown has been requested, it does not
// start the work, and returns when ctx ends.
func (s *Shutdown) UnlessRequested(ctx context.Context, kind Work, work func() error) error {
	s.mu.Lock()
	if s.reason != nil {
		s.mu.Unlock()
		<-ctx.Done()
		return context.Cause(ctx)
	}
	s.running[kind]++
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.running[kind]--
	}()
	return work()
}

// Idle reports whether no work is under way.
func (s *Shutdown) Idle() bool { return !s.isRunning(ToolCall) && !s.isRunning(ModelRequest) }

func (s *Shutdown) isRunning(kind Work) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.running[kind] > 0
}

// AwaitShutdown returns why the agent must stop, once it is at a safe point. When pod ends, a shutdown is
// requested, and the work under way has the time drain to finish.
func (s *Session) AwaitShutdown(ctx, pod context.Context, drain time.Duration) error {
	ctx, giveUp := context.WithCancelCause(ctx)
	defer giveUp(nil)
	defer context.AfterFunc(pod, func() {
		s.Shutdown.Request(ErrPodStopping)
		time.AfterFunc(drain, func() { giveUp(ErrPodStopping) })
	})()
	select {
	case <-s.Shutdown.requested:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	for s.Shutdown.isRunning(ToolCall) || s.Shutdown.isRunning(ModelRequest) && s.Progress.WaitReason() == "" {
		if err := Sleep(ctx, IdleCheck); err != nil {
			return err
		}
	}
	return s.Shutdown.reason
}
