package tracing

import (
	"context"
	"crypto/rand"
	"crypto/sha256"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/trace"
)

// ids is a run's UID as a source of ids, so that all its pods agree on the trace and on its root.
type ids string

func (uid ids) root() trace.SpanContext {
	sum := sha256.Sum256([]byte(uid))
	id := trace.TraceID(sum[:16])
	if parsed, err := uuid.Parse(string(uid)); err == nil {
		id = trace.TraceID(parsed) // so a person can look the trace up
	}
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: trace.SpanID(sum[16:24]), TraceFlags: trace.FlagsSampled})
}

func (uid ids) NewIDs(context.Context) (trace.TraceID, trace.SpanID) {
	root := uid.root()
	return root.TraceID(), root.SpanID()
}

func (ids) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:]) // it never fails
	return id
}
