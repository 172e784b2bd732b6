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

// receiver speaks OTLP/HTTP for the SDK's exporter. It stands in for otlptracehttp, which links gRPC and so
// would cost every agent, traced or not, the memory that docs/tracing.md gives.
type receiver struct {
	url    string
	client *http.Client
}

func newReceiver(endpoint string) receiver {
	return receiver{url: strings.TrimRight(endpoint, "/") + "/v1/traces", client: &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment},
		// Spans go nowhere but where the cluster's operator has said.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (receiver) Start(context.Context) error { return nil }

func (r receiver) Stop(context.Context) error {
	r.client.CloseIdleConnections()
	return nil
}

// UploadTraces tries until ctx ends. It logs a failure itself, as the SDK could only tell a global handler.
func (r receiver) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// On the wire this is an ExportTraceServiceRequest, whose own package needs gRPC.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err == nil {
		_, err = backoff.Retry(ctx, func() (struct{}, error) { return struct{}{}, r.post(ctx, body) })
	}
	if err != nil {
		slog.Warn("Spans were not sent; check tracing.endpoint", "error", err)
	}
	return nil
}

// post has only that tried again which the receiver cannot have taken, so that no span arrives twice.
func (r receiver) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return backoff.Permanent(err)
	}
	request.Header.Set("Content-Type", "application/x-protobuf")
	response, err := r.client.Do(request)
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
