package tracing

import (
	"context"
	"crypto/rand"
	"crypto/sha256"

	"github.com/google/uuid"
	"go.opentelemetry.io/otel/trace"
)

// idGenerator derives the trace id and the root span's id from a run's UID, so that all the run's pods agree on them.
type idGenerator string

func (uid idGenerator) root() trace.SpanContext {
	sum := sha256.Sum256([]byte(uid))
	id := trace.TraceID(sum[:16])
	if parsed, err := uuid.Parse(string(uid)); err == nil {
		id = trace.TraceID(parsed) // A user can then find the trace by the run's UID.
	}
	return trace.NewSpanContext(trace.SpanContextConfig{TraceID: id, SpanID: trace.SpanID(sum[16:24]), TraceFlags: trace.FlagsSampled})
}

func (uid idGenerator) NewIDs(context.Context) (trace.TraceID, trace.SpanID) {
	root := uid.root()
	return root.TraceID(), root.SpanID()
}

func (idGenerator) NewSpanID(context.Context, trace.TraceID) (id trace.SpanID) {
	_, _ = rand.Read(id[:]) // crypto/rand never returns an error.
	return id
}
