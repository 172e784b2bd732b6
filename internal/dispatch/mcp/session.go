// Package mcp is a Model Context Protocol client that does not trust its server. It limits how much it reads and how long it
// waits, refuses the server's own requests, and never sends a call twice.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const (
	// closeTimeout is how long Close waits for an HTTP server to acknowledge the end of the session.
	closeTimeout = time.Second
	// handshakeVersion is the last protocol version in which a session begins with initialize.
	handshakeVersion = "2025-11-25"
)

var errClosed = errors.New("the connection was closed")

// Session is one connection to a server. A session that has ended never reconnects.
type Session struct {
	server *tool.Server
	client *sdk.ClientSession
	// ctx is cancelled when the connection ends, with the reason as its cause. That stops all of the connection's I/O.
	ctx    context.Context
	cancel context.CancelCauseFunc
	// release closes the streams of a server that runs as a program.
	release func()

	budget    budget
	freshness freshness
}

func newSession(server *tool.Server) *Session {
	s := &Session{server: server, release: func() {}}
	s.ctx, s.cancel = context.WithCancelCause(context.Background())
	return s
}

// Dial connects to a server's URL through a transport, which must be built on http.Transport and not repeat requests.
func Dial(ctx context.Context, server *tool.Server, transport http.RoundTripper) (*Session, error) {
	s := newSession(server)
	return s.connect(ctx, "", &sdk.StreamableClientTransport{
		Endpoint: server.URL, HTTPClient: &http.Client{Transport: &httpTransport{s, transport}}, MaxEventSize: maxBytes,
	})
}

// Start connects to a server that runs as a program. start launches the program, and closing its streams must stop it.
func Start(ctx context.Context, server *tool.Server, start func() (io.ReadWriteCloser, error)) (s *Session, err error) {
	// An older server may crash or hang on the first request of the newest protocol version, so try handshakeVersion next.
	for _, version := range []string{"", handshakeVersion} {
		var streams io.ReadWriteCloser
		if streams, err = start(); err != nil {
			break
		}
		attempt := newSession(server)
		attempt.release = sync.OnceFunc(func() { _ = streams.Close() })
		context.AfterFunc(attempt.ctx, attempt.release)
		transport := &sdk.IOTransport{Reader: attempt.filterMessages(streams), Writer: streams, MaxLineLength: maxBytes}
		s, err = attempt.connect(ctx, version, transport)
		if err == nil || ctx.Err() != nil {
			break
		}
	}
	return s, err
}

func (s *Session) connect(ctx context.Context, version string, transport sdk.Transport) (*Session, error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "gatehouse", Version: "v1alpha1"}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		MultiRoundTrip:         &sdk.MultiRoundTripOptions{Disabled: true}, // Multiple round trips would send a call again.
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { s.freshness.invalidate() },
	})
	client.AddReceivingMiddleware(refuseRequests)
	client.AddSendingMiddleware(s.inspectPages)
	ctx, cancel := s.beginRequest(ctx)
	defer cancel()
	// Parts of the SDK's handshake ignore ctx, so the handshake runs in a goroutine that may outlive this function.
	connected := make(chan error, 1)
	go func() {
		session, err := client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		s.client = session
		connected <- err
		if err == nil {
			context.AfterFunc(s.ctx, func() { _ = session.Close() })
			s.cancel(errors.Join(errors.New("the connection was lost"), session.Wait()))
		}
	}()
	var err error
	select {
	case err = <-connected:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		err = s.cause(ctx, err)
		s.cancel(err)
		s.release()
		return nil, err
	}
	return s, nil
}

func refuseRequests(next sdk.MethodHandler) sdk.MethodHandler {
	return func(ctx context.Context, method string, request sdk.Request) (sdk.Result, error) {
		switch method {
		case "roots/list", "sampling/createMessage", "elicitation/create":
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeMethodNotFound, Message: "Gatehouse does not serve " + method}
		}
		return next(ctx, method, request)
	}
}

// beginRequest resets the budget, and returns a context that ends with the server's timeout or with the session.
func (s *Session) beginRequest(ctx context.Context) (context.Context, func()) {
	s.budget.reset()
	ctx, stopTimer := context.WithTimeoutCause(ctx, s.server.Timeout, fmt.Errorf("it gave no answer within its timeoutSeconds (%s)", s.server.Timeout))
	ctx, cancel := s.bind(ctx)
	return ctx, func() {
		cancel()
		stopTimer()
	}
}

// bind returns a context that also ends with the session.
func (s *Session) bind(ctx context.Context) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.ctx, func() { cancel(context.Cause(s.ctx)) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// cause returns the most specific reason for a failure. The SDK's error, err, is the last resort.
func (s *Session) cause(ctx context.Context, err error) error {
	answered := asServerError(err)
	unanswered, _ := errors.AsType[*transportError](err)
	switch {
	case s.ctx.Err() != nil:
		return context.Cause(s.ctx)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case answered != nil:
		return answered
	case unanswered != nil:
		return unanswered
	}
	return err
}

// Probe checks that the server still knows the session. A server may forget one at any time, and a call that finds this
// out cannot be sent again. A failure ends the session.
func (s *Session) Probe(ctx context.Context) error {
	if s.client.ID() == "" {
		return nil
	}
	ctx, cancel := s.beginRequest(ctx)
	defer cancel()
	err := s.client.Ping(ctx, &sdk.PingParams{})
	// A server that only rejects the ping itself has still accepted the session.
	failure := asServerError(err)
	if err == nil || failure != nil && (failure.status == 0 || failure.hasCode(jsonrpc.CodeMethodNotFound)) {
		return nil
	}
	err = s.cause(ctx, err)
	s.Close()
	return err
}

// Ended reports whether the connection is over.
func (s *Session) Ended() bool { return s.ctx.Err() != nil }

// Close ends the session, and any call in progress. A server's program has exited by the time Close returns.
func (s *Session) Close() {
	if s.server.URL != "" {
		defer time.AfterFunc(closeTimeout, func() { s.cancel(errClosed) }).Stop()
		go func() {
			_ = s.client.Close()
			s.cancel(errClosed)
		}()
		<-s.ctx.Done()
	}
	s.cancel(errClosed)
	s.release()
}
