// Package tracing exports a run as one OpenTelemetry trace, following the GenAI semantic conventions. Only Close waits for
// the receiver, and no tracing error can fail a run.
package tracing

import (
	"context"
	"iter"
	"net/http"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	"go.opentelemetry.io/otel/sdk/resource"
	sdk "go.opentelemetry.io/otel/sdk/trace"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/otlp"
)

const (
	// closeTimeout is the longest that an unreachable receiver can delay the end of a run.
	closeTimeout = 2 * time.Second
	// Spans with content are large, so the queue and the batches hold fewer of them. A batch stays within gatewayrpc.MaxSpans.
	contentQueue, contentBatch = 256, 32
)

// Tracer traces one run. A nil Tracer does nothing. Between Begin and End it is safe for concurrent use.
type Tracer struct {
	endpoint string
	content  bool

	run      Run
	exporter *exporter
	provider *sdk.TracerProvider
	tracer   trace.Tracer

	mu      sync.Mutex
	started time.Time
	// calls holds the tool calls that have no result yet, by id.
	calls map[string]*call
}

// Run identifies the traced run.
type Run struct {
	Name, Namespace, UID string
	Spec                 *v1alpha1.AgentRunSpec
	// HasTool reports whether the run has a tool of this name. The model may invent names.
	HasTool func(name string) bool
	// Gateway is told of lost spans. If Relay is set, it is also sent the spans, in place of the receiver.
	Gateway Gateway
	Relay   bool
}

// New returns a Tracer for the OTLP/HTTP receiver at a base URL, or nil if the endpoint is empty. If content is set, spans
// include prompts, replies, arguments and results.
func New(endpoint string, content bool) *Tracer {
	if endpoint == "" {
		return nil
	}
	return &Tracer{endpoint: endpoint, content: content, calls: map[string]*call{}}
}

// Begin starts tracing. It replays past, the journal of the run's earlier pods, to find the calls that are still open. It
// does not export the calls that those pods finished.
func (t *Tracer) Begin(run Run, past iter.Seq2[journal.Entry, error]) {
	if t == nil {
		return
	}
	var batches []sdk.BatchSpanProcessorOption
	if t.content {
		batches = append(batches, sdk.WithMaxQueueSize(contentQueue), sdk.WithMaxExportBatchSize(contentBatch))
	}
	t.exporter = &exporter{gateway: run.Gateway, send: run.Gateway.RelaySpans}
	if !run.Relay {
		receiver := otlp.Receiver{Endpoint: t.endpoint, Transport: &http.Transport{Proxy: http.ProxyFromEnvironment}}
		t.exporter.send = func(ctx context.Context, spans []byte) gatewayrpc.SpansResult {
			return receiver.Export(ctx, spans, nil)
		}
	}
	encoder, _ := otlptrace.New(context.Background(), t.exporter) // exporter.Start cannot fail.
	t.run, t.started = run, time.Now()
	t.provider = sdk.NewTracerProvider(
		sdk.WithSpanProcessor(t.exporter),
		sdk.WithBatcher(encoder, batches...),
		sdk.WithSampler(sdk.AlwaysSample()),
		sdk.WithIDGenerator(idGenerator(run.UID)),
		sdk.WithResource(resource.NewWithAttributes(semconv.SchemaURL, semconv.ServiceName("gatehouse-agent"), semconv.K8SNamespaceName(run.Namespace))),
	)
	t.tracer = t.provider.Tracer("gatehouse.dev/gatehouse/internal/agent/tracing", trace.WithSchemaURL(semconv.SchemaURL))
	for e, err := range past {
		if err != nil {
			return // The agent reads the same journal, and reports the error.
		}
		if e.Type == journal.Start {
			t.started = e.Time
		}
		t.apply(e)
	}
}

// Observe updates the trace with an entry that has just been appended to the journal.
func (t *Tracer) Observe(e journal.Entry) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	e.Time = time.Now()
	ended := t.apply(e)
	if ended != nil {
		t.exportCall(ended)
	}
}

// End exports the run's root span, and the spans of the calls that will never have a result. Only the run's last pod calls
// End.
func (t *Tracer) End(finish gatewayrpc.Finish) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.calls {
		c.end(time.Now(), unfinished)
		t.exportCall(c)
	}
	clear(t.calls)

	_, span := t.tracer.Start(context.Background(), "invoke_agent "+t.run.Name, trace.WithTimestamp(t.started))
	defer span.End()
	span.SetAttributes(
		semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentName(t.run.Name), semconv.GenAIAgentID(t.run.UID), semconv.GenAIConversationID(t.run.UID),
		attribute.String("gatehouse.run.phase", string(finish.Phase)), attribute.String("gatehouse.run.reason", finish.Reason),
	)
	span.SetAttributes(modelAttributes(t.run.Spec.Model)...)
	span.SetAttributes(usageAttributes(finish.Usage.InputTokens, finish.Usage.CachedInputTokens, finish.Usage.OutputTokens)...)
	if cost := finish.Usage.Cost; cost != "" {
		span.SetAttributes(attribute.String("gatehouse.run.cost", cost))
	}
	if t.content {
		span.SetAttributes(runContent(t.run.Spec, finish)...)
	}
	if finish.Phase == v1alpha1.RunFailed {
		t.setError(span, finish.Reason, finish.Message)
	}
}

// Close flushes the remaining spans, and gives up after closeTimeout. It then reports any that were lost.
func (t *Tracer) Close() {
	if t == nil || t.provider == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	_ = t.provider.Shutdown(ctx) // The exporter knows what was not sent, and why.
	t.exporter.reportRest()
}

// startSpan starts a child of the run's root span. The root's id is derived from the UID, because only End creates the root.
func (t *Tracer) startSpan(name string, options ...trace.SpanStartOption) trace.Span {
	_, span := t.tracer.Start(trace.ContextWithSpanContext(context.Background(), idGenerator(t.run.UID).root()), name, options...)
	span.SetAttributes(semconv.GenAIAgentName(t.run.Name), semconv.GenAIConversationID(t.run.UID))
	return span
}

// setError marks a span as failed. The message is exported only with content enabled, because it may quote content.
func (t *Tracer) setError(span trace.Span, kind, message string) {
	if !t.content {
		message = ""
	}
	span.SetAttributes(semconv.ErrorTypeKey.String(kind))
	span.SetStatus(codes.Error, truncate(message, maxLabel))
}
