package model

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"time"

	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/egress/host"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	maxMessageBytes = 500
	maxErrorBytes   = 64 << 10
	// maxReplyBytes leaves room for the longest replies, at a few hundred bytes of framing a token.
	maxReplyBytes = 64 << 20
	maxRedirects  = 3
)

var errIdle = errors.New("the server sent nothing")

// NewHTTPClient returns a client that follows no redirect to another server, and reaches no metadata service.
func NewHTTPClient() *http.Client { return newHTTPClient(host.IsMetadata) }

func newHTTPClient(isMetadata func(string) bool) *http.Client {
	return &http.Client{
		Transport: &http.Transport{
			Proxy:               http.ProxyFromEnvironment,
			DialContext:         (&net.Dialer{Timeout: 30 * time.Second, Control: egress.MetadataGuard(isMetadata)}).DialContext,
			TLSHandshakeTimeout: 30 * time.Second,
			IdleConnTimeout:     90 * time.Second,
			ForceAttemptHTTP2:   true,
			// Without pings, every retry would go down the same dead connection.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		},
		CheckRedirect: stayOnOrigin,
	}
}

// stayOnOrigin keeps the key and the conversation at the server that they were meant for.
func stayOnOrigin(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host ||
		next.Method != first.Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// exchange is the HTTP client of one attempt. It watches for silence, and classifies refusals.
type exchange struct {
	client      *http.Client
	resolver    egress.Resolver
	credentials *credentials
	timeout     time.Duration
	silence     *time.Timer
	cancel      context.CancelCauseFunc
	// status is that of the latest request, or zero if it got no response.
	status int
	// troubled says that the server has answered that it is unavailable, or has refused the key.
	troubled bool
}

// newExchange also returns a context that ends once the server has been silent for the timeout.
func (c *Client) newExchange(ctx context.Context, sender *credentials) (context.Context, *exchange) {
	timeout := c.target.Patience.IdleTimeout
	ctx, cancel := context.WithCancelCause(ctx)
	silence := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%w for %s", errIdle, timeout)) })
	return ctx, &exchange{client: c.http, resolver: c.resolver, credentials: sender, timeout: timeout, silence: silence, cancel: cancel}
}

func (x *exchange) close() {
	x.silence.Stop()
	x.cancel(nil)
}

// do returns a successful response, or an error. A body is JSON.
func (x *exchange) do(ctx context.Context, method, address string, header http.Header, body []byte) (*http.Response, error) {
	x.status = 0
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, &Error{Kind: BadRequest, Message: err.Error()}
	}
	req.Header = header
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if err := x.credentials.sign(req, body); err != nil {
		return nil, err
	}
	if x.credentials.hasSecret() {
		if err := egress.CheckCleartext(req, x.resolver); err != nil {
			return nil, err
		}
	}
	resp, err := x.client.Do(req)
	if err != nil {
		return nil, err
	}
	x.status = resp.StatusCode
	x.silence.Reset(x.timeout)
	if resp.StatusCode < http.StatusMultipleChoices {
		resp.Body = watchedBody{ReadCloser: http.MaxBytesReader(nil, resp.Body, maxReplyBytes), exchange: x}
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	failure := refusal(resp)
	x.troubled = x.troubled || failure.Kind == Unavailable || failure.Kind == KeyRefused
	return nil, failure
}

func refusal(resp *http.Response) *Error {
	if resp.StatusCode < http.StatusBadRequest {
		return &Error{Kind: BadRequest, Message: fmt.Sprintf(
			"the server redirects to %s, which is not followed; if you trust that address, correct baseURL",
			resp.Header.Get("Location"))}
	}
	// The status is enough to go by if the body breaks off.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	failure := classify(resp.StatusCode, string(body))
	failure.retryAfter = max(failure.retryAfter, egress.RetryAfter(resp.Header))
	if resp.StatusCode == http.StatusNotFound {
		failure.Message += fmt.Sprintf(" (at %s; check the model's name, baseURL and api)", resp.Request.URL)
	}
	return failure
}

// explain turns whatever ended the attempt into an Error that is safe to show.
func (x *exchange) explain(ctx context.Context, err error) *Error {
	failure, classified := errors.AsType[*Error](err)
	if !classified {
		failure = &Error{Kind: Unavailable, Message: err.Error()}
		if cause := context.Cause(ctx); errors.Is(cause, errIdle) {
			failure.Message = cause.Error()
		}
		if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted || errors.Is(err, egress.ErrMetadata) || errors.Is(err, egress.ErrCleartext) {
			failure.Kind = BadRequest
		}
	}
	failure.Status = x.status
	failure.Message = text.Line(x.credentials.redact(failure.Message), maxMessageBytes)
	return failure
}

type watchedBody struct {
	io.ReadCloser
	exchange *exchange
}

func (b watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.exchange.silence.Reset(b.exchange.timeout)
	}
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		err = &Error{Kind: BadRequest, Message: fmt.Sprintf("the reply is over %d MiB; set maxOutputTokens", maxReplyBytes>>20)}
	}
	return n, err
}
