package gateway

import (
	"context"
	"errors"
	"net/url"
	"time"

	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
)

// reconnectInterval is the least time between two requests to an API server that is down.
const reconnectInterval = 500 * time.Millisecond

// retryWhileDown repeats an informer's request for as long as the API server is down. The informer's own back-off
// grows to a minute and cannot be set, and all agents would stay paused for that long after the server is back.
// An overloaded server answers 429, and still gets that back-off.
func retryWhileDown[T any](ctx context.Context, request func() (T, error)) (T, error) {
	for first := true; ; first = false {
		result, err := request()
		if !isDown(err) || ctx.Err() != nil {
			return result, err
		}
		if first {
			logr.FromContextOrDiscard(ctx).Info("Waiting for the API server", "cause", err.Error())
		}
		select {
		case <-ctx.Done():
			return result, err
		case <-time.After(wait.Jitter(reconnectInterval, 1)):
		}
	}
}

// isDown reports whether a request failed with no answer from the API server, or with 503.
func isDown(err error) bool {
	_, unanswered := errors.AsType[*url.Error](err)
	return unanswered || apierrors.IsServiceUnavailable(err)
}
