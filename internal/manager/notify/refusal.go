package notify

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"regexp"
	"strings"
	"syscall"
	"time"

	"gatehouse.dev/gatehouse/internal/egress"
)

// RefusedError is a response with a status other than 2xx.
type RefusedError struct {
	// RetryAfter is the wait that the receiver asks for, or zero.
	RetryAfter time.Duration
	// RateLimited says that the receiver objects only to the pace, and has said how long to wait.
	RateLimited bool
	message     string
}

func (e *RefusedError) Error() string { return e.message }

// errorCode matches bodies such as Slack's channel_is_archived. Other bodies are not shown, because they may quote the
// URL.
var errorCode = regexp.MustCompile(`^[a-z]+(_[a-z]+)+$`)

func refusal(response *http.Response) error {
	message := strings.TrimSpace(fmt.Sprintf("the receiver answered %d %s", response.StatusCode, http.StatusText(response.StatusCode)))
	body, _ := io.ReadAll(io.LimitReader(response.Body, 64)) // the status says enough without it
	if errorCode.Match(body) && !strings.Contains(response.Request.URL.String(), string(body)) {
		message += " (" + string(body) + ")"
	}
	if response.StatusCode/100 == 3 {
		message += "; redirects are not followed, so put the final URL in the Secret"
	}
	refused := &RefusedError{RetryAfter: min(egress.RetryAfter(response.Header), maxHold), message: message}
	refused.RateLimited = response.StatusCode == http.StatusTooManyRequests && refused.RetryAfter > 0
	return refused
}

// unreachable rewords a connection error, because the errors of net/http quote the URL or its host.
func unreachable(err error) error {
	var (
		lookup      *net.DNSError
		certificate *tls.CertificateVerificationError
		errno       syscall.Errno
	)
	switch {
	case errors.As(err, &lookup):
		return errors.New("the receiver's name could not be resolved; check the Secret's url")
	case errors.Is(err, context.DeadlineExceeded):
		return errors.New("the receiver did not answer in time")
	case errors.As(err, &certificate):
		return errors.New("the receiver's certificate is expired, for another name, or from an unknown authority")
	case errors.As(err, &errno):
		return fmt.Errorf("the receiver could not be reached: %w", errno)
	}
	return errors.New("the connection gave no HTTP answer; check the scheme and the port of the Secret's url")
}
