// Package tracing sends a run as one OpenTelemetry trace, in the GenAI semantic conventions. Only Close
// ever waits for the receiver, and nothing here can fail a run.
package tracing

import (
	"context"
	"iter"
	"log/slog"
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
)

const (
	// closeTimeout is all that a dead receiver costs.
	closeTimeout = 2 * time.Second
	// Content makes spans large, so fewer of them are held for a slow receiver, and fewer go in a request.
	contentQueue, contentBatch = 256, 32
)

// Tracer traces one run. A nil Tracer does nothing. Between Begin and End it is safe for concurrent use.
type Tracer struct {
	endpoint string
	content  bool

	run      Run
	provider *sdk.TracerProvider
	tracer   trace.Tracer

	mu      sync.Mutex
	started time.Time
	// calls are those that have no result yet.
	calls map[string]*call
}

// Run is what is traced.
type Run struct {
	Name, Namespace, UID string
	Spec                 *v1alpha1.AgentRunSpec
	// HasTool tells the name of a tool from one that the model has made up.
	HasTool func(name string) bool
}

// New returns a Tracer for the OTLP/HTTP receiver at a base URL, or nil if there is none.
func New(endpoint string, content bool) *Tracer {
	if endpoint == "" {
		return nil
	}
	return &Tracer{endpoint: endpoint, content: content, calls: map[string]*call{}}
}

// Begin takes up the run where the journal of its earlier pods ends. It sends nothing that they have ended.
func (t *Tracer) Begin(run Run, past iter.Seq2[journal.Entry, error]) {
	if t == nil {
		return
	}
	var batches []sdk.BatchSpanProcessorOption
	if t.content {
		batches = append(batches, sdk.WithMaxQueueSize(contentQueue), sdk.WithMaxExportBatchSize(contentBatch))
	}
	exporter, _ := otlptrace.New(context.Background(), newReceiver(t.endpoint)) // its Start cannot fail
	t.run, t.started = run, time.Now()
	t.provider = sdk.NewTracerProvider(
		sdk.WithBatcher(exporter, batches...),
		sdk.WithSampler(sdk.AlwaysSample()),
		sdk.WithIDGenerator(ids(run.UID)),
		sdk.WithResource(resource.NewWithAttributes(semconv.SchemaURL, semconv.ServiceName("gatehouse-agent"), semconv.K8SNamespaceName(run.Namespace))),
	)
	t.tracer = t.provider.Tracer("gatehouse.dev/gatehouse/internal/agent/tracing", trace.WithSchemaURL(semconv.SchemaURL))
	for e, err := range past {
		if err != nil {
			return // the agent meets it too
		}
		if e.Type == journal.Start {
			t.started = e.Time
		}
		t.follow(e)
	}
}

// Observe takes in an entry that has just been appended to the journal.
func (t *Tracer) Observe(e journal.Entry) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	e.Time = time.Now()
	if ended := t.follow(e); ended != nil {
		t.sendCall(ended)
	}
}

// End sends the span of the whole run, and those of the calls that will now never have a result. It is
// for the run's last pod alone.
func (t *Tracer) End(finish gatewayrpc.Finish) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, c := range t.calls {
		c.end(time.Now(), unfinished)
		t.sendCall(c)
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
		t.fail(span, finish.Reason, finish.Message)
	}
}

// Close sends what is left, or gives up after a short time.
func (t *Tracer) Close() {
	if t == nil || t.provider == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := t.provider.Shutdown(ctx); err != nil {
		slog.Warn("The last spans were not sent; check tracing.endpoint", "error", err)
	}
}

// start begins a child of the run's span, which no pod has sent yet.
func (t *Tracer) start(name string, options ...trace.SpanStartOption) trace.Span {
	_, span := t.tracer.Start(trace.ContextWithSpanContext(context.Background(), ids(t.run.UID).root()), name, options...)
	span.SetAttributes(semconv.GenAIAgentName(t.run.Name), semconv.GenAIConversationID(t.run.UID))
	return span
}

// fail marks a span. An error's words count as content, as they may quote any.
func (t *Tracer) fail(span trace.Span, kind, words string) {
	if !t.content {
		words = ""
	}
	span.SetAttributes(semconv.ErrorTypeKey.String(kind))
	span.SetStatus(codes.Error, bounded(words, maxLabel))
}
