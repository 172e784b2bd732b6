package tracing

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strings"

	"github.com/cenkalti/backoff/v5"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"gatehouse.dev/gatehouse/internal/egress"
)

// otlpClient sends spans over OTLP/HTTP for the SDK's exporter. It replaces otlptracehttp, which links gRPC and so adds
// memory to every agent, traced or not. docs/tasks/tracing.md has the measurements.
type otlpClient struct {
	url    string
	client *http.Client
}

func newOTLPClient(endpoint string) otlpClient {
	return otlpClient{url: strings.TrimRight(endpoint, "/") + "/v1/traces", client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment},
		// Spans go only to the endpoint that the cluster's operator configured.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (otlpClient) Start(context.Context) error { return nil }

func (c otlpClient) Stop(context.Context) error {
	c.client.CloseIdleConnections()
	return nil
}

// UploadTraces retries until ctx ends. It logs a failure itself, because the SDK would report it only to a global handler.
func (c otlpClient) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// TracesData has the same wire format as ExportTraceServiceRequest, whose package imports gRPC.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err == nil {
		_, err = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, c.post(ctx, body) })
	}
	if err != nil {
		slog.Warn("Spans were not sent; check tracing.endpoint", "error", err)
	}
	return nil
}

// post sends one request. An error is retryable only if the receiver cannot have accepted the spans, so that no span arrives
// twice.
func (c otlpClient) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(err)
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	response, err := c.client.Do(request)
	if failed, ok := errors.AsType[*net.OpError](err); ok && (failed.Op == "dial" || failed.Op == "proxyconnect") {
		return err
	}
	if err != nil {
		return backoff.Permanent(err)
	}
	_ = response.Body.Close()
	if response.StatusCode/100 == 2 {
		return nil
	}
	err = fmt.Errorf("the receiver answered with HTTP %d", response.StatusCode)
	if response.StatusCode != http.StatusTooManyRequests && response.StatusCode != http.StatusServiceUnavailable {
		return backoff.Permanent(err)
	}
	if wait := egress.RetryAfter(response.Header); wait > 0 {
		return errors.Join(err, &backoff.RetryAfterError{Duration: wait})
	}
	return err
}
