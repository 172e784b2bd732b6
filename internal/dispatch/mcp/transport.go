package mcp

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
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
				s.cancel(err)
				writer.CloseWithError(err)
				return
			}
		}
	}()
	return reader
}

// httpTransport sends a session's HTTP requests. It applies the budget, follows no redirect, and stops with the session.
type httpTransport struct {
	session   *Session
	transport http.RoundTripper
}

func (t *httpTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(t.session.ctx, cancel)
	release := func() {
		stop()
		cancel()
	}
	response, err := t.transport.RoundTrip(request.WithContext(ctx))
	httpErr := err
	if err == nil {
		httpErr = statusError(response)
		// Following a redirect would send a call again, and to an address that no policy has judged.
		if response.StatusCode/100 == 3 {
			_ = response.Body.Close()
			err = httpErr
		}
	}
	if request.Method == http.MethodPost {
		t.session.httpErr.Store(nil)
		if httpErr != nil {
			t.session.httpErr.Store(&httpErr)
		}
	}
	if err != nil {
		release()
		return nil, err
	}
	framed := strings.Contains(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
	response.Body = responseBody{&budgetReader{session: t.session, from: response.Body, framed: framed}, response.Body, release}
	return response, nil
}

func statusError(response *http.Response) error {
	var advice string
	switch code := response.StatusCode; {
	case code < http.StatusMultipleChoices:
		return nil
	case code < http.StatusBadRequest:
		advice = fmt.Sprintf(", and no redirect is followed; if %.200q is meant, give that as its url", response.Header.Get("Location"))
	case code == http.StatusUnauthorized, code == http.StatusForbidden:
		advice = "; check its credential"
	}
	return fmt.Errorf("it answered %d %s%s", response.StatusCode, http.StatusText(response.StatusCode), advice)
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
