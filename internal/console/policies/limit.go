package policies

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"gatehouse.dev/gatehouse/internal/console/web"
)

// limit bounds one kind of work, of which a person's policy decides the cost.
type limit struct {
	// what names the work in messages.
	what             string
	total, perPerson int
	timeout          time.Duration

	mu       sync.Mutex
	running  int
	byPerson map[string]int
}

func newJudgingLimit() *limit {
	return &limit{what: "check", total: 8, perPerson: 2, timeout: 10 * time.Second, byPerson: map[string]int{}}
}

func newReplayLimit() *limit {
	return &limit{what: "replay", total: 2, perPerson: 1, timeout: replayTime + 5*time.Second, byPerson: map[string]int{}}
}

type busyError struct{ error }

func isBusy(err error) bool { return errors.As(err, &busyError{}) }

// limited does a person's work, or refuses at once. The gate cannot be interrupted, so work that overruns its time goes on
// alone, and counts against the limit until it ends. It must therefore not write to what the caller reads.
func limited[T any](r *web.Request, l *limit, work func(context.Context) (T, error)) (value T, err error) {
	person := r.Session.User.Username
	if err := l.acquire(person); err != nil {
		return value, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), l.timeout)
	defer cancel()
	type result struct {
		value T
		err   error
	}
	done := make(chan result, 1)
	go func() {
		var out result
		defer func() {
			if cause := recover(); cause != nil { // net/http recovers only in the request's own goroutine.
				out.err = fmt.Errorf("the %s failed, which is a fault in Gatehouse: %v", l.what, cause)
			}
			l.release(person)
			done <- out
		}()
		out.value, out.err = work(ctx)
	}()
	select {
	case out := <-done:
		return out.value, out.err
	case <-ctx.Done():
		return value, web.BadInput("the %s took more than %s: simplify the policy's conditions and tests, or use kubectl gatehouse, which has no such limit", l.what, l.timeout)
	}
}

func (l *limit) acquire(person string) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	switch {
	case l.byPerson[person] >= l.perPerson:
		return busyError{fmt.Errorf("your last %s is still running: try again once it has ended", l.what)}
	case l.running >= l.total:
		return busyError{fmt.Errorf("the console does %d %ss at a time, and all are in use: try again in a moment", l.total, l.what)}
	}
	l.running++
	l.byPerson[person]++
	return nil
}

func (l *limit) release(person string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.running--
	l.byPerson[person]--
	if l.byPerson[person] == 0 {
		delete(l.byPerson, person)
	}
}
