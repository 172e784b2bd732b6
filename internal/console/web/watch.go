package web

import (
	"context"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"gatehouse.dev/gatehouse/internal/client"
	"gatehouse.dev/gatehouse/internal/console/index"
)

// pollInterval is how often a page is read again for a person who may not watch what it shows.
const pollInterval = 5 * time.Second

// WatchList watches a list of the index, in the request's namespace.
func WatchList[T metav1.Object](kind index.Kind[T]) Watch {
	return func(r *Request, changed func()) error {
		return index.Watch(r.Context(), r.Session.Index, kind, r.Namespace, changed)
	}
}

// IfAllowed is for a watch in All that the page can do without.
func IfAllowed(watch Watch) Watch {
	return func(r *Request, changed func()) error {
		if err := watch(r, changed); !client.LacksRight(err) {
			return err
		}
		return nil
	}
}

// Poll calls changed at intervals until ctx ends. Once hasEnded, which may be nil, is true, it calls it only once more.
func Poll(ctx context.Context, changed func(), hasEnded func() bool) error {
	for {
		next := time.After(pollInterval)
		if hasEnded != nil && hasEnded() {
			next = nil
		}
		changed()
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-next:
		}
	}
}
