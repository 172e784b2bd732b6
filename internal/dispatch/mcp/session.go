// Package mcp is a client of the Model Context Protocol that does not trust its server. It bounds all
// that it reads and waits for, does nothing that the server asks, and sends no call twice.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"gatehouse.dev/gatehouse/internal/policy/tool"
)

const (
	// farewell is how long a server has to hear that its session is over.
	farewell = time.Second
	// handshakeVersion is the last one in which a session begins with initialize.
	handshakeVersion = "2025-11-25"
)

var errClosed = errors.New("the connection was closed")

// Session is one connection to a server. Once it has ended, it stays so.
type Session struct {
	server *tool.Server
	client *sdk.ClientSession
	// life ends with the connection, and its cause says why. All of the connection's I/O ends with it.
	life context.Context
	end  context.CancelCauseFunc
	// release frees what carries the connection.
	release func()

	allowance allowance
	changed   atomic.Bool
	// setback is why the latest HTTP request failed, if it did.
	setback atomic.Pointer[error]
}

func newSession(server *tool.Server) *Session {
	s := &Session{server: server, release: func() {}}
	s.life, s.end = context.WithCancelCause(context.Background())
	return s
}

// Dial connects to a server's URL through a transport, which must not repeat requests.
func Dial(ctx context.Context, server *tool.Server, transport http.RoundTripper) (*Session, error) {
	s := newSession(server)
	return s.connect(ctx, "", &sdk.StreamableClientTransport{
		Endpoint: server.URL, HTTPClient: &http.Client{Transport: &web{s, transport}}, MaxEventSize: maxBytes,
	})
}

// Start connects to a server's program, which start runs. Closing its streams must end it.
func Start(ctx context.Context, server *tool.Server, start func() (io.ReadWriteCloser, error)) (s *Session, err error) {
	// An older server may crash or fall silent on the question with which the newest protocol begins.
	for _, version := range []string{"", handshakeVersion} {
		var streams io.ReadWriteCloser
		if streams, err = start(); err != nil {
			break
		}
		attempt := newSession(server)
		attempt.release = sync.OnceFunc(func() { _ = streams.Close() })
		context.AfterFunc(attempt.life, attempt.release)
		transport := &sdk.IOTransport{Reader: attempt.messages(streams), Writer: streams, MaxLineLength: maxBytes}
		if s, err = attempt.connect(ctx, version, transport); err == nil || ctx.Err() != nil {
			break
		}
	}
	return s, err
}

func (s *Session) connect(ctx context.Context, version string, transport sdk.Transport) (*Session, error) {
	client := sdk.NewClient(&sdk.Implementation{Name: "gatehouse", Version: "v1alpha1"}, &sdk.ClientOptions{
		Capabilities:           &sdk.ClientCapabilities{},
		MultiRoundTrip:         &sdk.MultiRoundTripOptions{Disabled: true}, // it would send a call again
		ToolListChangedHandler: func(context.Context, *sdk.ToolListChangedRequest) { s.changed.Store(true) },
	})
	client.AddReceivingMiddleware(refuseRequests)
	client.AddSendingMiddleware(dropNulls)
	ctx, cancel := s.begin(ctx)
	defer cancel()
	// Parts of the SDK's handshake do not heed ctx, so it is left to wind down by itself.
	connected := make(chan error, 1)
	go func() {
		session, err := client.Connect(ctx, transport, &sdk.ClientSessionOptions{ProtocolVersion: version})
		s.client = session
		if connected <- err; err == nil {
			context.AfterFunc(s.life, func() { _ = session.Close() })
			s.end(errors.Join(errors.New("the connection was lost"), session.Wait()))
		}
	}()
	var err error
	select {
	case err = <-connected:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		err = s.explain(ctx, err)
		s.end(err)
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

// begin starts an exchange with the server, which ends with the session at the latest.
func (s *Session) begin(ctx context.Context) (context.Context, func()) {
	s.allowance.renew()
	s.setback.Store(nil)
	ctx, stopTimer := context.WithTimeoutCause(ctx, s.server.Timeout, fmt.Errorf("it gave no answer within its timeoutSeconds (%s)", s.server.Timeout))
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })
	return ctx, func() {
		stop()
		cancel(nil)
		stopTimer()
	}
}

// explain prefers what is known here to the SDK's account of a failure.
func (s *Session) explain(ctx context.Context, err error) error {
	switch setback := s.setback.Load(); {
	case s.life.Err() != nil:
		return context.Cause(s.life)
	case ctx.Err() != nil:
		return context.Cause(ctx)
	case setback != nil:
		return *setback
	}
	return err
}

// Ended reports whether the connection is over.
func (s *Session) Ended() bool { return s.life.Err() != nil }

// Changed reports whether the server has announced other tools since they were listed.
func (s *Session) Changed() bool { return s.changed.Load() }

// Close ends the session, and any call in it. A server's program is gone when it returns.
func (s *Session) Close() {
	if s.server.URL != "" {
		defer time.AfterFunc(farewell, func() { s.end(errClosed) }).Stop()
		go func() {
			_ = s.client.Close()
			s.end(errClosed)
		}()
		<-s.life.Done()
	}
	s.end(errClosed)
	s.release()
}
