// Package tracingtest is an OTLP/HTTP receiver for tests.
package tracingtest

import (
	"encoding/hex"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	commonpb "go.opentelemetry.io/proto/otlp/common/v1"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"
)

// Span is a received span. Attributes includes the attributes of the span's resource.
type Span struct {
	Name, Trace, ID, Parent string
	Kind                    tracepb.Span_SpanKind
	Start, End              time.Time
	Failed                  bool
	Message                 string
	Attributes              map[string]any
}

// Receiver is an http.Handler that stores the spans that it receives.
type Receiver struct {
	mu    sync.Mutex
	raw   []byte
	spans []Span
}

func (r *Receiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	var data tracepb.TracesData
	body, err := io.ReadAll(request.Body)
	if err != nil || request.Method != http.MethodPost || request.URL.Path != "/v1/traces" ||
		request.Header.Get("Content-Type") != "application/x-protobuf" || proto.Unmarshal(body, &data) != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.raw = append(r.raw, body...)
	for _, resource := range data.GetResourceSpans() {
		for _, scope := range resource.GetScopeSpans() {
			for _, span := range scope.GetSpans() {
				r.spans = append(r.spans, plain(span, resource.GetResource().GetAttributes()))
			}
		}
	}
}

// Spans returns all spans in the order of their arrival.
func (r *Receiver) Spans() []Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.spans)
}

// Raw returns the bodies of all requests.
func (r *Receiver) Raw() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	return string(r.raw)
}

func plain(span *tracepb.Span, inherited []*commonpb.KeyValue) Span {
	attributes := map[string]any{}
	for _, pair := range slices.Concat(inherited, span.GetAttributes()) {
		attributes[pair.GetKey()] = valueOf(pair.GetValue())
	}
	return Span{
		Name: span.GetName(), Kind: span.GetKind(), Attributes: attributes,
		Trace: hex.EncodeToString(span.GetTraceId()), ID: hex.EncodeToString(span.GetSpanId()), Parent: hex.EncodeToString(span.GetParentSpanId()),
		Start: time.Unix(0, int64(span.GetStartTimeUnixNano())), End: time.Unix(0, int64(span.GetEndTimeUnixNano())),
		Failed: span.GetStatus().GetCode() == tracepb.Status_STATUS_CODE_ERROR, Message: span.GetStatus().GetMessage(),
	}
}

func valueOf(value *commonpb.AnyValue) any {
	switch v := value.GetValue().(type) {
	case *commonpb.AnyValue_IntValue:
		return int(v.IntValue)
	case *commonpb.AnyValue_DoubleValue:
		return v.DoubleValue
	case *commonpb.AnyValue_ArrayValue:
		var all []any
		for _, item := range v.ArrayValue.GetValues() {
			all = append(all, valueOf(item))
		}
		return all
	}
	return value.GetStringValue()
}
