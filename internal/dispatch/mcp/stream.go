package mcp

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	eventStream = "text/event-stream"

	// The delay before the stream is reopened doubles from minReopenDelay to maxReopenDelay. It starts again after a stream
	// that lasted for stableAfter.
	minReopenDelay = time.Second
	maxReopenDelay = 5 * time.Minute
	stableAfter    = 30 * time.Second
)

// opensStream reports whether a request opens the stream of notifications. That is a GET until the protocol of 2025-11-25,
// and a subscription since then. A GET with Last-Event-ID resumes the response to a call instead.
func opensStream(request *http.Request) bool {
	return request.Method == http.MethodGet && request.Header.Get("Last-Event-ID") == "" ||
		request.Header.Get(methodHeader) == "subscriptions/listen"
}

// stream relays a server's optional stream of notifications to the SDK. Left to itself, the SDK waits for the stream before it
// sends anything else, ends the session if a GET fails, and never reopens a subscription. So the SDK is given a response
// that starts at once and never fails, and the real stream is opened and reopened behind it.
type stream struct {
	transport *httpTransport
	request   *http.Request
	toSDK     io.Writer
	// retry is how long the server has asked clients to wait before they reconnect.
	retry time.Duration
}

// relayStream returns the SDK's response to a request that opens the stream.
func (t *httpTransport) relayStream(request *http.Request) *http.Response {
	if request.Body != nil {
		_ = request.Body.Close() // Each attempt gets its own copy.
	}
	ctx, cancel := t.session.bind(request.Context())
	reader, writer := io.Pipe()
	context.AfterFunc(ctx, func() { _ = writer.Close() })
	go (&stream{transport: t, request: request, toSDK: writer}).keepOpen(ctx)
	return &http.Response{
		StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {eventStream}}, Request: request,
		Body: responseBody{reader, reader, cancel},
	}
}

func (s *stream) keepOpen(ctx context.Context) {
	for delay := minReopenDelay; ; delay = min(2*delay, maxReopenDelay) {
		began := time.Now()
		if offered := s.relayOnce(ctx); !offered {
			return
		}
		if time.Since(began) >= stableAfter {
			delay = minReopenDelay
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(max(s.retry, delay/2+rand.N(delay/2))):
		}
	}
}

// relayOnce opens the stream, and relays it until it ends. It reports false if the server does not offer a stream.
func (s *stream) relayOnce(ctx context.Context) (offered bool) {
	request := s.request.Clone(ctx)
	if request.GetBody != nil {
		request.Body, _ = request.GetBody() // The body is in memory.
	}
	response, err := s.transport.send(request)
	if err != nil {
		return true
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK || !isEventStream(response) {
		return isTransient(response.StatusCode)
	}
	freshness := &s.transport.session.freshness
	defer freshness.setSubscribed(false)
	freshness.setSubscribed(request.Method == http.MethodGet) // A subscription counts once it is acknowledged.
	s.relayEvents(response.Body)
	return true
}

// isTransient reports whether a status may pass. A server answers 409 until it has noticed that the last stream was cut.
func isTransient(status int) bool {
	return status >= http.StatusInternalServerError ||
		status == http.StatusRequestTimeout || status == http.StatusConflict || status == http.StatusTooManyRequests
}

// relayEvents reads server-sent events. It ignores their IDs, because the tools are listed again after a gap.
func (s *stream) relayEvents(body io.Reader) {
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, maxBytes)
	var data []byte
	for lines.Scan() {
		field, value, _ := bytes.Cut(lines.Bytes(), []byte(":"))
		switch {
		case len(lines.Bytes()) == 0:
			s.relayMessage(data)
			data = nil
		case string(field) == "data":
			data = append(append(data, value...), '\n')
		case string(field) == "retry":
			if ms, err := strconv.ParseUint(string(bytes.TrimSpace(value)), 10, 32); err == nil {
				s.retry = time.Duration(ms) * time.Millisecond
			}
		}
	}
}

// relayMessage passes on a request or a notification. The SDK would stop reading after anything else.
func (s *stream) relayMessage(data []byte) {
	message, _ := jsonrpc.DecodeMessage(data)
	request, isRequest := message.(*jsonrpc.Request)
	if !isRequest {
		return
	}
	if request.Method == "notifications/subscriptions/acknowledged" {
		var granted struct{ Notifications sdk.NotificationSubscriptions }
		err := json.Unmarshal(request.Params, &granted)
		s.transport.session.freshness.setSubscribed(err == nil && granted.Notifications.ToolsListChanged)
	}
	if line, err := jsonrpc.EncodeMessage(request); err == nil {
		_, _ = fmt.Fprintf(s.toSDK, "data: %s\n\n", line)
	}
}
