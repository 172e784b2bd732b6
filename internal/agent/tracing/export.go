package tracing

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

const (
	// reportTimeout is how long the report of a loss waits for the gateway.
	reportTimeout = time.Second
	// maxReports limits a pod's Events, as a receiver's message may differ each time.
	maxReports = 5
	// maxHold keeps one wrong Retry-After from stopping the rest of a long run's trace.
	maxHold = 5 * time.Minute
)

// Gateway is what a Tracer needs of the gateway. gatewayrpc.Client documents the methods.
type Gateway interface {
	RelaySpans(ctx context.Context, spans []byte) gatewayrpc.SpansResult
	ReportSpansLost(context.Context, gatewayrpc.SpansLost) error
}

// exporter is the client of the SDK's exporter. It retries, and reports each loss itself, because the SDK would tell only a
// global handler. It is also a span processor, so that it can count the spans that the SDK drops from a full queue.
type exporter struct {
	send    func(ctx context.Context, spans []byte) gatewayrpc.SpansResult
	gateway Gateway
	// heldUntil is the end of the receiver's Retry-After. It outlasts the request that got it. The SDK sends one request at
	// a time, so it needs no lock.
	heldUntil time.Time

	mu sync.Mutex
	// pending counts the spans that have ended, and are neither sent nor given up.
	pending int
	// problem is why the last attempt failed, or "".
	problem string
	// unreported is the cause of the last loss, until the gateway has recorded it.
	unreported string

	// reporting is held during a report. It is apart from mu, so that ending a span never waits for the gateway.
	reporting sync.Mutex
	reported  []string
}

func (*exporter) Start(context.Context) error                { return nil }
func (*exporter) Stop(context.Context) error                 { return nil }
func (*exporter) Shutdown(context.Context) error             { return nil }
func (*exporter) ForceFlush(context.Context) error           { return nil }
func (*exporter) OnStart(context.Context, sdk.ReadWriteSpan) {}

func (e *exporter) OnEnd(sdk.ReadOnlySpan) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.pending++
}

// UploadTraces retries until ctx ends.
func (e *exporter) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// TracesData has the same wire format as ExportTraceServiceRequest, whose package imports gRPC.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		e.setProblem(fmt.Sprintf("they could not be encoded: %v", err))
	} else {
		e.sendWithRetries(ctx, body)
	}
	e.mu.Lock()
	problem := e.problem
	for _, resource := range spans {
		for _, scope := range resource.GetScopeSpans() {
			e.pending -= len(scope.GetSpans())
		}
	}
	e.unreported = cmp.Or(problem, e.unreported)
	e.mu.Unlock()
	e.report()
	return nil
}

func (e *exporter) sendWithRetries(ctx context.Context, body []byte) {
	delays, next := backoff.NewExponentialBackOff(), e.heldUntil
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(time.Until(next)):
		}
		result := e.send(ctx, body)
		e.setProblem(result.Problem)
		if result.Notice != "" {
			slog.Warn("The receiver of traces has a warning", "warning", result.Notice)
		}
		if !result.Retry {
			return
		}
		e.heldUntil = time.Now().Add(min(result.RetryAfter, maxHold))
		next = time.Now().Add(max(time.Until(e.heldUntil), delays.NextBackOff()))
	}
}

func (e *exporter) setProblem(problem string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.problem = problem
}

// reportRest reports the spans that were never sent, and a loss whose report has failed.
func (e *exporter) reportRest() {
	e.mu.Lock()
	if e.pending > 0 {
		e.unreported = cmp.Or(e.problem, "the receiver did not answer in time; check the chart's tracing.endpoint and networkPolicy")
	}
	e.mu.Unlock()
	e.report()
}

// report has the gateway record the last loss as an Event, once for each cause.
func (e *exporter) report() {
	e.reporting.Lock()
	defer e.reporting.Unlock()
	e.mu.Lock()
	problem := e.unreported
	e.unreported = ""
	e.mu.Unlock()
	if problem == "" {
		return
	}
	slog.Warn("Spans were lost", "cause", problem)
	if len(e.reported) == maxReports || slices.Contains(e.reported, problem) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), reportTimeout)
	defer cancel()
	if err := e.gateway.ReportSpansLost(ctx, gatewayrpc.SpansLost{Problem: problem}); err == nil {
		e.reported = append(e.reported, problem)
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	e.unreported = cmp.Or(e.unreported, problem)
}
