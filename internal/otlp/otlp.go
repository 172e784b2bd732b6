// Package otlp sends spans to a receiver by OTLP/HTTP, for the agent and for the gateway. It replaces otlptracehttp, which
// links gRPC and so adds memory to every agent, traced or not. docs/tasks/tracing.md has the measurements.
package otlp

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/text"
)

const (
	timeout     = 10 * time.Second
	maxResponse = 64 << 10
	maxQuoted   = 300
)

// retryable are the only statuses that the specification lets a client retry.
var retryable = []int{http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout}

// Receiver is a server that takes spans.
type Receiver struct {
	// Endpoint is its base URL.
	Endpoint  string
	Transport http.RoundTripper
}

// Export makes one attempt to send an ExportTraceServiceRequest. The values of credentials, which may be nil, are sent as
// headers, and appear in no result. Export follows no redirect.
func (r Receiver) Export(ctx context.Context, spans []byte, credentials http.Header) gatewayrpc.SpansResult {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, strings.TrimRight(r.Endpoint, "/")+"/v1/traces", bytes.NewReader(spans))
	if err != nil {
		return gatewayrpc.SpansResult{Problem: "tracing.endpoint is not a URL"}
	}
	maps.Copy(request.Header, credentials)
	request.Header.Set("Content-Type", "application/x-protobuf")
	client := http.Client{Transport: r.Transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return unanswered(err)
	}
	defer func() { _ = response.Body.Close() }()
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxResponse)) // The status says enough without it.
	quote := func(message []byte) string {
		if len(message) == 0 {
			return ""
		}
		return ": " + text.Line(redact(string(message), credentials), maxQuoted)
	}

	status := response.StatusCode
	problem := fmt.Sprintf("the receiver answered with HTTP %d", status)
	switch {
	case status/100 == 2:
		rejected, message := partialSuccess(body)
		if rejected > 0 {
			return gatewayrpc.SpansResult{Problem: fmt.Sprintf("the receiver rejected %d of the spans in a request%s", rejected, quote(message))}
		}
		return gatewayrpc.SpansResult{Notice: strings.TrimPrefix(quote(message), ": ")}
	case status == http.StatusUnauthorized, status == http.StatusForbidden: // The body may quote a part of the credential.
		return gatewayrpc.SpansResult{Problem: problem + "; check the headers in the Secret that the chart's tracing.secretName names"}
	case status/100 == 3, status == http.StatusNotFound:
		return gatewayrpc.SpansResult{Problem: problem + "; check the chart's tracing.endpoint"}
	}
	return gatewayrpc.SpansResult{
		Problem: problem + quote(statusMessage(body)), Retry: slices.Contains(retryable, status), RetryAfter: egress.RetryAfter(response.Header),
	}
}

// unanswered describes a request that got no response. It quotes only a failure to connect, because other errors may hold
// what the server sent.
func unanswered(err error) gatewayrpc.SpansResult {
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	_, unresolved := errors.AsType[*net.DNSError](err)
	failed, isNetwork := errors.AsType[*net.OpError](err)
	switch {
	case errors.Is(err, egress.ErrCleartext):
		return gatewayrpc.SpansResult{Problem: egress.ErrCleartext.Error()}
	case untrusted:
		return gatewayrpc.SpansResult{Problem: "the receiver's certificate is expired, for another name, or from an authority that is not in outbound.caBundle"}
	case unresolved:
		return gatewayrpc.SpansResult{Retry: true, Problem: "the receiver's name could not be resolved; check the chart's tracing.endpoint"}
	case isNetwork && (failed.Op == "dial" || failed.Op == "proxyconnect"):
		return gatewayrpc.SpansResult{Retry: true, Problem: fmt.Sprintf("the receiver could not be reached (%v); check the chart's tracing.endpoint and networkPolicy", failed)}
	}
	return gatewayrpc.SpansResult{Retry: true, Problem: "the receiver gave no answer; check that tracing.endpoint is its port for OTLP/HTTP, and networkPolicy"}
}

// redact removes each word of the headers' values from a message, and the password of basic authentication.
func redact(message string, credentials http.Header) string {
	var secrets []string
	for _, values := range credentials {
		for _, word := range strings.Fields(strings.Join(values, " ")) {
			secrets = append(secrets, word)
			decoded, _ := base64.StdEncoding.DecodeString(word)
			if _, password, _ := strings.Cut(string(decoded), ":"); password != "" {
				secrets = append(secrets, password)
			}
		}
	}
	slices.SortFunc(secrets, func(a, b string) int { return len(b) - len(a) }) // One may be part of another.
	var pairs []string
	for _, secret := range secrets {
		pairs = append(pairs, secret, "[redacted]")
	}
	return strings.NewReplacer(pairs...).Replace(message)
}
