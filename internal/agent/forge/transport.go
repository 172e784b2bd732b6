package forge

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"time"

	"gatehouse.dev/gatehouse/internal/text"
	"gatehouse.dev/gatehouse/internal/version"
)

const (
	requestTimeout = time.Minute
	maxResponse    = 16 << 20
)

// transport carries every request of the three libraries. It turns each answer that is not a success into an *Error,
// so no library follows a redirect with the credential, and all failures are classified in one place.
type transport struct {
	next http.RoundTripper
	repo repository
	// secret is the name of the Secret, for messages.
	secret string
}

// RoundTrip implements http.RoundTripper.
func (t *transport) RoundTrip(req *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(req.Context(), requestTimeout)
	defer cancel()
	req = req.Clone(ctx)
	req.Header.Set("User-Agent", "gatehouse/"+version.String())
	resp, err := t.next.RoundTrip(req)
	if err != nil {
		return nil, t.unreachable(req, err)
	}
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxResponse+1))
	_ = resp.Body.Close()
	switch {
	case resp.StatusCode/100 != 2:
		return nil, t.classify(req, resp, body)
	case err != nil:
		return nil, t.unreachable(req, err)
	case len(body) > maxResponse:
		return nil, errorf(Refused, "%s answered with more than %d MiB; %s", t.repo.api, maxResponse>>20, checkAddress)
	}
	resp.Body = io.NopCloser(bytes.NewReader(body))
	return resp, nil
}

func (t *transport) unreachable(req *http.Request, err error) *Error {
	cause := text.Line(redact(req, err.Error()), maxQuoted)
	if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		return errorf(CredentialRefused, "the certificate of %s is not trusted (%s); put its authority in the key ca.crt of the Secret %q", t.repo.api.Host, cause, t.secret)
	}
	return errorf(Unavailable, "%s cannot be reached (%s); check that it is up, and that the run's pod may connect to it", t.repo.api.Host, cause)
}

// failure returns the *Error that a library has wrapped, or the context's error if the caller gave up.
func (t *transport) failure(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if known, ok := errors.AsType[*Error](err); ok {
		return known
	}
	return t.unreadable()
}

// unreadable is the error for a success whose body is not what the API sends, such as a proxy's page.
func (t *transport) unreadable() *Error {
	return errorf(Unavailable, "the answer of %s is not that of %s's API; %s", t.repo.api, t.repo.forge, checkAddress)
}

// checked returns the result of a request that must answer with a pull request.
func (t *transport) checked(pr PullRequest) (PullRequest, error) {
	if pr.Number == 0 {
		return PullRequest{}, t.unreadable()
	}
	return pr, nil
}
