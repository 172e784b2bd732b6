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

// A server may send so much from the start of one exchange to that of the next.
const (
	maxBytes    = 8 << 20
	maxMessages = 2000
)

var errFlood = fmt.Errorf("it sent more than %d MiB or %d messages at a time", maxBytes>>20, maxMessages)

// allowance bounds the memory that a server can take up, as the SDK queues all that it reads.
type allowance struct{ bytes, messages atomic.Int64 }

func (a *allowance) renew() {
	a.bytes.Store(maxBytes)
	a.messages.Store(maxMessages)
}

// meter ends its session when the allowance is spent.
type meter struct {
	session *Session
	from    io.Reader
	// framed says that each line with an object in it is a message, and counted that this line has one.
	framed, counted bool
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	var messages int64
	for line := range bytes.Lines(p[:n]) {
		if m.framed && !m.counted && bytes.IndexByte(line, '{') >= 0 {
			messages, m.counted = messages+1, true
		}
		m.counted = m.counted && line[len(line)-1] != '\n'
	}
	if left := &m.session.allowance; left.bytes.Add(-int64(n)) < 0 || left.messages.Add(-messages) < 0 {
		m.session.end(errFlood)
		return 0, errFlood
	}
	return n, err
}

// messages returns a program's output without the lines that are no messages, such as a banner.
func (s *Session) messages(output io.Reader) io.ReadCloser {
	kept, keep := io.Pipe()
	go func() {
		lines := bufio.NewReader(&meter{session: s, from: output, framed: true})
		for {
			line, err := lines.ReadBytes('\n')
			if line = bytes.TrimSpace(line); err == nil && bytes.HasPrefix(line, []byte("{")) && bytes.Contains(line, []byte(`"jsonrpc"`)) {
				_, err = keep.Write(append(line, '\n'))
			}
			if err != nil {
				s.end(err)
				keep.CloseWithError(err)
				return
			}
		}
	}()
	return kept
}

// web carries a session's HTTP requests.
type web struct {
	session   *Session
	transport http.RoundTripper
}

func (w *web) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	stop := context.AfterFunc(w.session.life, cancel)
	release := func() {
		stop()
		cancel()
	}
	response, err := w.transport.RoundTrip(request.WithContext(ctx))
	setback := err
	if err == nil {
		setback = statusError(response)
		// Following a redirect would send a call again, and to an address that no policy has judged.
		if response.StatusCode/100 == 3 {
			_ = response.Body.Close()
			err = setback
		}
	}
	if request.Method == http.MethodPost {
		if w.session.setback.Store(nil); setback != nil {
			w.session.setback.Store(&setback)
		}
	}
	if err != nil {
		release()
		return nil, err
	}
	framed := strings.Contains(strings.ToLower(response.Header.Get("Content-Type")), "text/event-stream")
	response.Body = body{&meter{session: w.session, from: response.Body, framed: framed}, response.Body, release}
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

type body struct {
	io.Reader
	closer  io.Closer
	release func()
}

func (b body) Close() error {
	defer b.release()
	return b.closer.Close()
}
