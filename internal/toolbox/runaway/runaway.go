// Package runaway stops a call that is about to pass a limit of its container, which would end the whole run.
package runaway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Stop is the cause with which a call is ended. It is a text for the model.
type Stop string

func (s Stop) Error() string { return string(s) }

// Watch holds the limits to watch. Either may be nil.
type Watch struct {
	Memory  *Memory
	Storage *Storage
}

// Run calls run with a context that ends when a limit is near. run must leave no process behind.
// The Stop is empty unless the call met a limit, or ctx was ended with one.
func (w Watch) Run(ctx context.Context, run func(context.Context)) Stop {
	ctx, cancel := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	watch := func(check func() (time.Duration, Stop)) {
		watchers.Go(func() {
			for wait := firstCheck; sleep(ctx, wait); {
				var stop Stop
				if wait, stop = check(); stop != "" {
					cancel(stop)
				}
			}
		})
	}
	if w.Memory != nil {
		watch(w.Memory.check)
	}
	var account *account
	if w.Storage != nil {
		account = w.Storage.open()
		watch(func() (time.Duration, Stop) { return storageInterval, account.check(ctx) })
	}
	run(ctx)
	cancel(nil)
	watchers.Wait()

	if account != nil {
		// A call can fill the disk and end between two checks.
		if settled := account.settle(); settled != "" {
			return settled
		}
	}
	stop, _ := errors.AsType[Stop](context.Cause(ctx))
	return stop
}

// firstCheck is about as long as a sandbox takes to start.
const firstCheck = 4 * time.Millisecond

func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

func mebibytes(n int64) string { return fmt.Sprintf("%d MiB", n>>20) }
