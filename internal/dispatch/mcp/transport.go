package mcp

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
)

// These limit what a server may send between the start of one request and the start of the next.
const (
	maxBytes    = 8 << 20
	maxMessages = 2000
)

var errOverBudget = fmt.Errorf("it sent more than %d MiB or %d messages at a time", maxBytes>>20, maxMessages)

// budget is what a server may still send. It bounds memory, because the SDK queues everything that it reads.
type budget struct{ bytes, messages atomic.Int64 }

func (b *budget) reset() {
	b.bytes.Store(maxBytes)
	b.messages.Store(maxMessages)
}

// budgetReader charges what it reads to the session's budget, and ends the session when the budget is spent.
type budgetReader struct {
	session *Session
	from    io.Reader
	// framed is set if each line with a JSON object is one message. counted is set once the current line has been counted.
	framed, counted bool
}

func (r *budgetReader) Read(p []byte) (int, error) {
	n, err := r.from.Read(p)
	var messages int64
	for line := range bytes.Lines(p[:n]) {
		if r.framed && !r.counted && bytes.IndexByte(line, '{') >= 0 {
			messages, r.counted = messages+1, true
		}
		r.counted = r.counted && line[len(line)-1] != '\n'
	}
	bytesLeft := r.session.budget.bytes.Add(-int64(n))
	messagesLeft := r.session.budget.messages.Add(-messages)
	if bytesLeft < 0 || messagesLeft < 0 {
		r.session.cancel(errOverBudget)
		return 0, errOverBudget
	}
	return n, err
}

// filterMessages returns a program's output without the lines that are not JSON-RPC messages, such as a banner.
func (s *Session) filterMessages(output io.Reader) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() {
		lines := bufio.NewReader(&budgetReader{session: s, from: output, framed: true})
		for {
			line, err := lines.ReadBytes('\n')
			line = bytes.TrimSpace(line)
			if err == nil && bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
				_, err = writer.Write(append(line, '\n'))
			}
			if err != nil {
				// Only this side closes the stream, for a reason that must stay the session's cause.
				if !errors.Is(err, io.ErrClosedPipe) && !errors.Is(err, net.ErrClosed) {
					s.cancel(err)
				}
				writer.CloseWithError(err)
				return
			}
		}
	}()
	return reader
}

// methodHeader names a request's JSON-RPC method, since the protocol of 2026-07-28.
const methodHeader = "Mcp-Method"

// httpTransport sends a session's HTTP requests. It applies the budget, follows no redirect, and stops with the session.
type httpTransport struct {
	session   *Session
	transport http.RoundTripper
}

// RoundTrip returns a failing status as an error. The SDK then fails that one request, and not the session.
func (t *httpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if opensStream(request) {
		return t.relayStream(request), nil
	}
	response, err := t.send(request)
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode < http.StatusMultipleChoices:
		return response, nil
	case response.StatusCode == http.StatusBadRequest && request.Header.Get(methodHeader) == "server/discover":
		return response, nil // The SDK reads from the body which protocol versions the server has.
	}
	// This includes a redirect. Following it would send a call again, and to an address that no policy has judged.
	return nil, readServerError(response)
}

func (t *httpTransport) send(request *http.Request) (*http.Response, error) {
	ctx, release := t.session.bind(request.Context())
	var connected atomic.Bool
	ctx = httptrace.WithClientTrace(ctx, &httptrace.ClientTrace{GotConn: func(httptrace.GotConnInfo) { connected.Store(true) }})
	response, err := t.transport.RoundTrip(request.WithContext(ctx))
	if err != nil {
		release()
		return nil, &transportError{err, connected.Load()}
	}
	response.Body = responseBody{&budgetReader{session: t.session, from: response.Body, framed: isEventStream(response)}, response.Body, release}
	return response, nil
}

func isEventStream(response *http.Response) bool {
	return strings.Contains(strings.ToLower(response.Header.Get("Content-Type")), eventStream)
}

type responseBody struct {
	io.Reader
	closer  io.Closer
	release func()
}

func (b responseBody) Close() error {
	defer b.release()
	return b.closer.Close()
}
