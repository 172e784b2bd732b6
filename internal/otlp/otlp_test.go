package otlp_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/otlp"
)

func TestOTLP(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "OTLP")
}

func field(number protowire.Number, value []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), value)
}

// partial encodes an ExportTraceServiceResponse.
func partial(rejected uint64, message string) []byte {
	count := protowire.AppendVarint(protowire.AppendTag(nil, 1, protowire.VarintType), rejected)
	return field(1, append(count, field(2, []byte(message))...))
}

var credentials = http.Header{"Authorization": {egress.Basic("me", "hunter2").Value}, "X-Key": {"key-123"}}

func export(answer http.HandlerFunc) gatewayrpc.SpansResult {
	server := httptest.NewServer(answer)
	defer server.Close()
	return otlp.Receiver{Endpoint: server.URL}.Export(context.Background(), nil, credentials)
}

func answer(status int, body []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

var _ = DescribeTable("A status is retried as the specification says", func(status int, retry bool) {
	Expect(export(answer(status, nil))).To(And(HaveField("Retry", retry), HaveField("Problem", ContainSubstring("HTTP %d", status))))
},
	Entry(nil, 429, true), Entry(nil, 502, true), Entry(nil, 503, true), Entry(nil, 504, true),
	Entry(nil, 400, false), Entry(nil, 401, false), Entry(nil, 408, false), Entry(nil, 413, false), Entry(nil, 500, false),
)

var _ = DescribeTable("An answer is understood", func(handler http.HandlerFunc, want gatewayrpc.SpansResult) {
	Expect(export(handler)).To(Equal(want))
},
	Entry("a full success", answer(200, nil), gatewayrpc.SpansResult{}),
	Entry("a success that is not protobuf", answer(202, []byte(`{"partialSuccess":{}}`)), gatewayrpc.SpansResult{}),
	Entry("a partial success", answer(200, partial(3, "too\nold")), gatewayrpc.SpansResult{Problem: "the receiver rejected 3 of the spans in a request: too old"}),
	Entry("a warning", answer(200, partial(0, "near the quota")), gatewayrpc.SpansResult{Notice: "near the quota"}),
	Entry("a failure's message", answer(400, field(2, []byte("no name"))), gatewayrpc.SpansResult{Problem: "the receiver answered with HTTP 400: no name"}),
	Entry("Retry-After", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "7")
		w.WriteHeader(http.StatusTooManyRequests)
	}, gatewayrpc.SpansResult{Problem: "the receiver answered with HTTP 429", Retry: true, RetryAfter: 7 * time.Second}),
)

var _ = DescribeTable("A credential that the receiver repeats is not passed on", func(status int, encode func(string) []byte) {
	result := export(func(w http.ResponseWriter, r *http.Request) {
		_, password, _ := r.BasicAuth()
		answer(status, encode(r.Header.Get("Authorization")+" "+password+" "+r.Header.Get("X-Key")))(w, r)
	})
	Expect(result.Problem + result.Notice).To(And(Not(BeEmpty()), Not(MatchRegexp("hunter2|key-123|bWU6"))))
},
	Entry("in a partial success", 200, func(echo string) []byte { return partial(1, echo) }),
	Entry("in a warning", 200, func(echo string) []byte { return partial(0, echo) }),
	Entry("in a failure", 400, func(echo string) []byte { return field(2, []byte(echo)) }),
	Entry("in part", 401, func(echo string) []byte { return field(2, []byte(echo[:12])) }),
)

var _ = Describe("A request", func() {
	own, other := bytes.Repeat([]byte{1}, 16), bytes.Repeat([]byte{2}, 16)
	request := func(ids ...[]byte) []byte {
		scope := &tracepb.ScopeSpans{}
		for _, id := range ids {
			scope.Spans = append(scope.Spans, &tracepb.Span{TraceId: id, Name: "chat", StartTimeUnixNano: 1, Kind: tracepb.Span_SPAN_KIND_CLIENT})
		}
		encoded, _ := proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: []*tracepb.ScopeSpans{scope}}}})
		return encoded
	}
	DescribeTable("is all in one trace", func(body []byte, want bool) { Expect(otlp.AllInTrace(body, own)).To(Equal(want)) },
		Entry("with its own spans", request(own, own), true),
		Entry("not with another's span", request(own, other), false),
		Entry("not with a span of no trace", request(nil), false),
		Entry("not with a second resource", append(request(own), request(other)...), false),
		Entry("not with two IDs in a span", field(1, field(2, field(2, append(field(1, other), field(1, own)...)))), false),
		Entry("not with a span in the removed field", field(1, field(1000, field(2, field(1, other)))), false),
		Entry("not if it is cut", request(own)[:10], false),
	)
})
