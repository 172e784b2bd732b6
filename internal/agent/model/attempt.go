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
	// maxReplyBytes fits the longest replies, although a stream spends a few hundred bytes on each token.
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
			// Without pings, every retry would reuse the same dead connection.
			HTTP2: &http.HTTP2Config{SendPingTimeout: 30 * time.Second},
		},
		CheckRedirect: sameOriginOnly,
	}
}

// sameOriginOnly stops a redirect that would send the key and the conversation to another server.
func sameOriginOnly(next *http.Request, via []*http.Request) error {
	first := via[0]
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host ||
		next.Method != first.Method || len(via) > maxRedirects {
		return http.ErrUseLastResponse
	}
	return nil
}

// attempt sends the HTTP requests of one try. It enforces the idle timeout, and classifies error responses.
type attempt struct {
	client      *http.Client
	resolver    egress.Resolver
	credentials *credentials
	timeout     time.Duration
	idleTimer   *time.Timer
	cancel      context.CancelCauseFunc
	// status is the HTTP status of the latest request, or zero if that request got no response.
	status int
	// serverFailed is set once the server has reported that it is unavailable, or has refused the key.
	serverFailed bool
}

// newAttempt also returns a context that is cancelled once the server has sent nothing for the idle timeout.
func (c *Client) newAttempt(ctx context.Context, creds *credentials) (context.Context, *attempt) {
	timeout := c.target.Retry.IdleTimeout
	ctx, cancel := context.WithCancelCause(ctx)
	idleTimer := time.AfterFunc(timeout, func() { cancel(fmt.Errorf("%w for %s", errIdle, timeout)) })
	return ctx, &attempt{client: c.http, resolver: c.resolver, credentials: creds, timeout: timeout, idleTimer: idleTimer, cancel: cancel}
}

func (a *attempt) close() {
	a.idleTimer.Stop()
	a.cancel(nil)
}

// do sends a request with an optional JSON body. It returns an error for any status but 2xx.
func (a *attempt) do(ctx context.Context, method, address string, header http.Header, body []byte) (*http.Response, error) {
	a.status = 0
	req, err := http.NewRequestWithContext(ctx, method, address, bytes.NewReader(body))
	if err != nil {
		return nil, &Error{Kind: BadRequest, Message: err.Error()}
	}
	req.Header = header
	if body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	if err := a.credentials.sign(req, body); err != nil {
		return nil, err
	}
	if a.credentials.hasSecret() {
		if err := egress.CheckCleartext(req, a.resolver); err != nil {
			return nil, err
		}
	}
	resp, err := a.client.Do(req)
	if err != nil {
		return nil, err
	}
	a.status = resp.StatusCode
	a.idleTimer.Reset(a.timeout)
	if resp.StatusCode < http.StatusMultipleChoices {
		resp.Body = idleTimeoutBody{ReadCloser: http.MaxBytesReader(nil, resp.Body, maxReplyBytes), attempt: a}
		return resp, nil
	}
	defer func() { _ = resp.Body.Close() }()
	failure := responseError(resp)
	a.serverFailed = a.serverFailed || failure.Kind == Unavailable || failure.Kind == KeyRefused
	return nil, failure
}

func responseError(resp *http.Response) *Error {
	if resp.StatusCode < http.StatusBadRequest {
		return &Error{Kind: BadRequest, Message: fmt.Sprintf(
			"the server redirects to %s, which is not followed; if you trust that address, correct baseURL",
			resp.Header.Get("Location"))}
	}
	// If reading the body fails, the status alone classifies the error.
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxErrorBytes))
	failure := classify(resp.StatusCode, string(body))
	failure.retryAfter = max(failure.retryAfter, egress.RetryAfter(resp.Header))
	if resp.StatusCode == http.StatusNotFound {
		failure.Message += fmt.Sprintf(" (at %s; check the model's name, baseURL and api)", resp.Request.URL)
	}
	return failure
}

// toError converts the error that ended the attempt into an Error with its secrets redacted.
func (a *attempt) toError(ctx context.Context, err error) *Error {
	failure, classified := errors.AsType[*Error](err)
	if !classified {
		failure = &Error{Kind: Unavailable, Message: err.Error()}
		if cause := context.Cause(ctx); errors.Is(cause, errIdle) {
			failure.Message = cause.Error()
		}
		_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
		if untrusted || errors.Is(err, egress.ErrMetadata) || errors.Is(err, egress.ErrCleartext) {
			failure.Kind = BadRequest
		}
	}
	failure.Status = a.status
	failure.Message = text.Line(a.credentials.redact(failure.Message), maxMessageBytes)
	return failure
}

type idleTimeoutBody struct {
	io.ReadCloser
	attempt *attempt
}

func (b idleTimeoutBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	if n > 0 {
		b.attempt.idleTimer.Reset(b.attempt.timeout)
	}
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		err = &Error{Kind: BadRequest, Message: fmt.Sprintf("the reply is over %d MiB; set maxOutputTokens", maxReplyBytes>>20)}
	}
	return n, err
}
