package console

import (
	"context"
	"net"
	"net/http"
	"time"

	"gatehouse.dev/gatehouse/internal/console/web"
)

// Serve serves a console until ctx ends. It then ends the streams, and gives other requests some time to finish.
// For that, the console's sessions must outlast ctx.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler, grace time.Duration) error {
	// A WriteTimeout would cut off streams and downloads.
	server := &http.Server{
		Handler:           web.EndStreamsWith(ctx, handler),
		ReadHeaderTimeout: 10 * time.Second,
		ReadTimeout:       2 * time.Minute,
		IdleTimeout:       11 * time.Minute, // Longer than that of common load balancers, so that they close first.
		MaxHeaderBytes:    128 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(listener) }()
	select {
	case err := <-failed:
		return err
	case <-ctx.Done():
	}
	finishing, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if server.Shutdown(finishing) != nil {
		return server.Close()
	}
	return nil
}
