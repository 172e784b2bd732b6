package webhook

import (
	"context"
	"time"

	"golang.org/x/sync/singleflight"
)

// sharedReadTimeout is the time that the API server gives a webhook.
const sharedReadTimeout = 10 * time.Second

// freshReads lets concurrent requests share a read from the API server. Each caller gets the result of a read that began
// after its call, so it sees every write that its own read would have seen.
type freshReads[T any] struct{ group singleflight.Group }

// do returns a result of read, which the caller must not change. Callers with the same key must read the same thing.
func (f *freshReads[T]) do(ctx context.Context, key string, read func(context.Context) (T, error)) (T, error) {
	type result struct {
		began time.Time
		value T
	}
	for called := time.Now(); ; {
		shared, err, _ := f.group.Do(key, func() (any, error) {
			// One caller that gives up must not fail the others.
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), sharedReadTimeout)
			defer cancel()
			began := time.Now()
			value, err := read(ctx)
			return result{began, value}, err
		})
		if r := shared.(result); !r.began.Before(called) {
			return r.value, err
		}
	}
}
