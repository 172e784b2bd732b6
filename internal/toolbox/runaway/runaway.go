// Package runaway stops a call that is about to use up its container's memory or storage. Otherwise the kernel
// or the kubelet would end the whole run.
package runaway

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"
)

// Stop is the reason why a call was stopped, worded for the model.
type Stop string

func (s Stop) Error() string { return string(s) }

// Watch holds the limits to watch. Either may be nil.
type Watch struct {
	Memory  *Memory
	Storage *Storage
}

// Run calls run with a context that is cancelled when a limit is near. run must leave no process behind.
// The Stop is empty unless the call reached a limit, or ctx was cancelled with a Stop as its cause.
func (w Watch) Run(ctx context.Context, run func(context.Context)) Stop {
	ctx, cancel := context.WithCancelCause(ctx)
	var watchers sync.WaitGroup
	watch := func(check func() (time.Duration, Stop)) {
		watchers.Go(func() {
			for wait := firstCheck; sleep(ctx, wait); {
				var stop Stop
				wait, stop = check()
				if stop != "" {
					cancel(stop)
				}
			}
		})
	}
	if w.Memory != nil {
		watch(w.Memory.check)
	}
	var call *callStorage
	if w.Storage != nil {
		call = w.Storage.beginCall()
		watch(func() (time.Duration, Stop) { return storageInterval, call.check(ctx) })
	}
	run(ctx)
	cancel(nil)
	watchers.Wait()

	if call != nil {
		// A call can fill the disk and end between two checks.
		if stop := call.reclaim(); stop != "" {
			return stop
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
