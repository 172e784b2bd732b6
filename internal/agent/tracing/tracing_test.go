package tracing_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/model"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/agent/tracing/tracingtest"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
)

func TestTracing(t *testing.T) {
	slog.SetDefault(slog.New(slog.NewTextHandler(GinkgoWriter, nil)))
	RegisterFailHandler(Fail)
	RunSpecs(t, "Tracing")
}

// proxy acts as the HTTP proxy, and keeps the spans instead of forwarding them.
var proxy tracingtest.Receiver

// A process reads its proxy settings and its CAs only once.
var _ = BeforeSuite(func() {
	GinkgoT().Setenv("HTTP_PROXY", serve(&proxy))
	GinkgoT().Setenv("NO_PROXY", "127.0.0.1")

	server, dir := httptest.NewTLSServer(nil), GinkgoT().TempDir()
	defer server.Close() // all of httptest's servers have the same certificate
	Expect(os.WriteFile(dir+"/ca.crt", pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o600)).To(Succeed())
	GinkgoT().Setenv("SSL_CERT_DIR", dir)
})

func serve(handler http.Handler) string {
	server := httptest.NewServer(handler)
	DeferCleanup(server.Close)
	return server.URL
}

// gateway keeps the problems that it is told of. If relay is set, it also answers in place of the receiver.
type gateway struct {
	relay func(context.Context, []byte) gatewayrpc.SpansResult
	lost  chan string
}

func newGateway() gateway { return gateway{lost: make(chan string, 100)} }

func (g gateway) RelaySpans(ctx context.Context, spans []byte) gatewayrpc.SpansResult {
	return g.relay(ctx, spans)
}

func (g gateway) ReportSpansLost(_ context.Context, lost gatewayrpc.SpansLost) error {
	g.lost <- lost.Problem
	return nil
}

func begin(endpoint string, content bool) *tracing.Tracer {
	return beginWith(newGateway(), endpoint, content)
}

func beginWith(g gateway, endpoint string, content bool) *tracing.Tracer {
	tracer := tracing.New(endpoint, content)
	tracer.Begin(tracing.Run{
		Name: "run", UID: "0af76519-16cd-43dd-8448-eb211c80319c", Spec: &v1alpha1.AgentRunSpec{}, HasTool: func(string) bool { return true },
		Gateway: g, Relay: g.relay != nil,
	}, journal.Of())
	return tracer
}

// sendRun returns the problems that the gateway was told of.
func sendRun(endpoint string) <-chan string {
	g := newGateway()
	tracer := beginWith(g, endpoint, false)
	tracer.End(gatewayrpc.Finish{Phase: v1alpha1.RunSucceeded})
	tracer.Close()
	return g.lost
}

var _ = Describe("A tracer", func() {
	var receiver *tracingtest.Receiver
	BeforeEach(func() { receiver = &tracingtest.Receiver{} })

	It("does not exist without an endpoint", func() {
		Expect(tracing.New("", true)).To(BeNil())
	})

	It("names the trace by the run's UID", func() {
		sendRun(serve(http.StripPrefix("/otlp", receiver)) + "/otlp/")
		Expect(receiver.Spans()).To(ConsistOf(HaveField("Trace", "0af7651916cd43dd8448eb211c80319c")))
	})

	It("goes through the cluster's proxy", func() {
		// Go asks no proxy for localhost, unless it is spelled otherwise.
		sendRun(strings.Replace(serve(receiver), "127.0.0.1", "LocalHost", 1))
		Expect(proxy.Spans()).To(HaveLen(1))
		Expect(receiver.Spans()).To(BeEmpty())
	})

	It("trusts the cluster's authorities", func() {
		server := httptest.NewTLSServer(receiver)
		defer server.Close()
		sendRun(server.URL)
		Expect(receiver.Spans()).To(HaveLen(1))
	})

	It("follows no redirect", func() {
		sendRun(serve(http.RedirectHandler(serve(receiver)+"/v1/traces", http.StatusTemporaryRedirect)))
		Expect(receiver.Spans()).To(BeEmpty())
	})

	It("tries again after a lost answer", func() {
		var requests atomic.Int32
		Expect(sendRun(serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if requests.Add(1) == 1 {
				panic(http.ErrAbortHandler)
			}
			receiver.ServeHTTP(w, r)
		})))).NotTo(Receive())
		Expect(receiver.Spans()).To(HaveLen(1))
	})

	It("reports a refusal, and does not try again", func() {
		var requests atomic.Int32
		Expect(sendRun(serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			requests.Add(1)
			w.WriteHeader(http.StatusUnauthorized)
		})))).To(Receive(ContainSubstring("tracing.secretName")))
		Expect(requests.Load()).To(BeEquivalentTo(1))
	})

	DescribeTable("gives a call one span, with its arguments", func(entries ...journal.Entry) {
		tracer := begin(serve(receiver), true)
		for _, e := range entries {
			tracer.Observe(e)
		}
		tracer.Observe(journal.Entry{Type: journal.Result, Call: "1"})
		tracer.End(gatewayrpc.Finish{Phase: v1alpha1.RunSucceeded})
		tracer.Close()
		Expect(receiver.Spans()).To(ConsistOf(HaveField("Name", "invoke_agent run"), And(
			HaveField("Name", "execute_tool run_command"),
			HaveField("Attributes", HaveKeyWithValue("gen_ai.tool.call.arguments", `{"command":"ls"}`)))))
	},
		Entry("without a turn", journal.Entry{Type: journal.Call, Call: "1", Tool: "run_command", Text: `{"command":"ls"}`}),
		Entry("after a turn",
			journal.Entry{Type: journal.Turn, Calls: []journal.ToolCall{{ID: "1", Name: "run_command", Arguments: `{"command":"ls"}`}}},
			journal.Entry{Type: journal.Call, Call: "1", Tool: "run_command"}),
		Entry("for spec.verify",
			journal.Entry{Type: journal.Verify, Call: "1", Text: "ls"},
			journal.Entry{Type: journal.Call, Call: "1", Tool: "run_command"}),
	)

	It("keeps content bounded and valid, whatever a model or a tool writes", func() {
		wild := "\xff\"" + strings.Repeat("é", 1<<20)
		tracer := begin(serve(receiver), true)
		_, err := tracer.Chat(context.Background(), v1alpha1.Model{Name: "xai:m"}, model.Request{System: wild, Messages: []model.Message{{Role: model.User, Text: wild}}},
			func(context.Context, model.Request) (model.Reply, error) {
				return model.Reply{Text: wild, Calls: []model.Call{{Name: wild, Arguments: wild}, {Arguments: "{\"a\":\"\xff\"}"}}}, nil
			})
		Expect(err).To(Succeed())
		tracer.Observe(journal.Entry{Type: journal.Turn, Calls: []journal.ToolCall{{ID: "1.1", Name: wild, Arguments: wild}}})
		tracer.Observe(journal.Entry{Type: journal.Result, Call: "1.1", Text: wild, IsError: true})
		tracer.Close()

		Expect(receiver.Spans()).To(HaveLen(2))
		Expect(len(receiver.Raw())).To(BeNumerically("<", 100<<10))
		chat := receiver.Spans()[0].Attributes
		Expect(chat).To(And(HaveKeyWithValue("gen_ai.provider.name", "x_ai"), HaveKeyWithValue("server.address", "api.x.ai"), HaveKeyWithValue("server.port", 443)))
		for _, key := range []string{"gen_ai.system_instructions", "gen_ai.input.messages", "gen_ai.output.messages"} {
			Expect(json.Valid([]byte(chat[key].(string)))).To(BeTrue(), key)
		}
	})
})
