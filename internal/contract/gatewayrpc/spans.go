package gatewayrpc

import (
	"bytes"
	"context"
	"fmt"
	"time"
)

// The routes for traces. The body of RouteSpans is OTLP's ExportTraceServiceRequest. An agent may still use both for a
// short time after Finish, as a run's last spans describe its end.
const (
	RouteSpans     = "/v1/spans"
	RouteSpansLost = "/v1/spans/lost"
)

// MaxSpans is the size of the largest request that the gateway passes on.
const MaxSpans = 4 << 20

// SpansResult is the outcome of one attempt to send spans to the receiver.
type SpansResult struct {
	// Problem says why the receiver has not taken all the spans. It is empty if it has.
	Problem string `json:"problem,omitempty"`
	// Retry says that the same request may succeed later. RetryAfter is the wait that the receiver asks for, or zero.
	Retry      bool          `json:"retry,omitempty"`
	RetryAfter time.Duration `json:"retryAfter,omitempty"`
	// Notice is what a receiver that has taken all the spans has to say.
	Notice string `json:"notice,omitempty"`
}

// SpansLost reports that a run's trace is incomplete.
type SpansLost struct {
	Problem string `json:"problem"`
}

// RelaySpans has the gateway send spans to the receiver, with the installation's credentials. It tries once.
func (c *Client) RelaySpans(ctx context.Context, spans []byte) (result SpansResult) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	if err := c.send(ctx, RouteSpans, bytes.NewReader(spans), "application/x-protobuf", &result); err != nil {
		final := HasStatus(err, StatusRefused) || HasStatus(err, StatusDismissed)
		return SpansResult{Problem: fmt.Sprintf("the gateway did not pass them on: %v", err), Retry: !final}
	}
	return result
}

// ReportSpansLost records a warning Event about the run.
func (c *Client) ReportSpansLost(ctx context.Context, lost SpansLost) error {
	_, err := c.post(ctx, RouteSpansLost, lost, nil)
	return err
}
