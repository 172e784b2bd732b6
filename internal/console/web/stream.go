package web

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	// minInterval joins a burst of changes into one event.
	minInterval = 250 * time.Millisecond
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 20 * time.Second
)

// Watch calls changed once it is watching, and then whenever the page may have changed, until the request's context ends.
// changed does not block.
type Watch func(r *Request, changed func()) error

// All watches several things, until one of the watches fails.
func All(watches ...Watch) Watch {
	return func(r *Request, changed func()) error {
		group, ctx := errgroup.WithContext(r.Context())
		each := *r
		each.Request = r.WithContext(ctx)
		for _, watch := range watches {
			group.Go(func() error { return watch(&each, changed) })
		}
		return group.Wait()
	}
}

// stream sends server-sent events that hold no data. The browser then asks for the page, so its rights are checked again.
type stream struct{ watch Watch }

func (s stream) write(w http.ResponseWriter, r *Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // for nginx
	ctx, stop := context.WithCancel(r.Context())
	defer stop()
	changes := make(chan struct{}, 1)
	go func() {
		defer stop()
		// After a failed watch the browser reads the page, which gives the reason, and opens the stream again.
		_ = s.watch(r, func() {
			select {
			case changes <- struct{}{}:
			default:
			}
		})
	}()
	for send(w, ":") == nil {
		select {
		case <-changes:
			_ = send(w, "data: changed") // The next send fails too.
			time.Sleep(minInterval)
		case <-time.After(heartbeat):
		case <-ctx.Done():
			return
		}
	}
}

func send(w http.ResponseWriter, line string) error {
	if _, err := fmt.Fprint(w, line, "\n\n"); err != nil {
		return err
	}
	return http.NewResponseController(w).Flush()
}

// EndStreamsWith ends the streams of a handler when ctx ends. A server that shuts down would wait for them forever.
func EndStreamsWith(ctx context.Context, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isStream(r) {
			streaming, cancel := context.WithCancel(r.Context())
			defer cancel()
			defer context.AfterFunc(ctx, cancel)()
			r = r.WithContext(streaming)
		}
		next.ServeHTTP(w, r)
	})
}
