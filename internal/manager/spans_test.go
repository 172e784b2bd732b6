package manager_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/google/uuid"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/agent/tracing"
	"gatehouse.dev/gatehouse/internal/agent/tracing/tracingtest"
	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
	"gatehouse.dev/gatehouse/internal/contract/journal"
	"gatehouse.dev/gatehouse/internal/manager"
	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

func spanOf(run *v1alpha1.AgentRun) []byte {
	id := uuid.MustParse(string(run.UID))
	spans := []*tracepb.ScopeSpans{{Spans: []*tracepb.Span{{TraceId: id[:], Name: "chat"}}}}
	encoded, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: []*tracepb.ResourceSpans{{ScopeSpans: spans}}})
	Expect(err).To(Succeed())
	return encoded
}

var _ = Describe("A receiver of traces that needs a header", func() {
	const credential = "Bearer hunter2"
	var dir string
	setHeader := func(name, value string) {
		Expect(os.WriteFile(filepath.Join(dir, name), []byte(value+"\n"), 0o600)).To(Succeed())
	}
	refused := func(why string) OmegaMatcher {
		return And(HaveField("Retry", false), HaveField("Problem", And(ContainSubstring(why), Not(ContainSubstring("hunter2")))))
	}
	// endRun does what an agent does at the end of a run.
	endRun := func(a *agent) {
		tracer := tracing.New("http://127.0.0.1:1", false)
		tracer.Begin(tracing.Run{Name: a.run.Name, UID: string(a.run.UID), Spec: &a.run.Spec, Gateway: a.Client, Relay: a.sync("").RelaySpans}, journal.Of())
		Expect(a.Finish(ctx, succeeded(nil))).To(Succeed())
		Eventually(func() error { return a.Progress(ctx, gatewayrpc.Progress{}) }).Should(beRefusedWith(gatewayrpc.StatusDismissed, ""))
		tracer.End(succeeded(nil))
		tracer.Close()
	}
	BeforeEach(func() {
		dir = GinkgoT().TempDir()
		Expect(os.Mkdir(filepath.Join(dir, "..data"), 0o700)).To(Succeed())
		setHeader("Authorization", credential)
	})

	It("gets a run's own spans through the gateway, and no pod gets the header", func() {
		receiver, arrived, release := &tracingtest.Receiver{}, make(chan struct{}), make(chan struct{})
		var hang atomic.Bool
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if hang.Swap(false) {
				close(arrived)
				<-release
			} else if r.Header.Get("Authorization") == credential && r.Header.Get(gatewayrpc.AgentHeader) == "" {
				receiver.ServeHTTP(w, r)
			} else {
				http.Error(w, r.Header.Get("Authorization"), http.StatusUnauthorized)
			}
		}))
		DeferCleanup(server.Close)
		restartWith(func(o *manager.Options) { o.Pods.Tracing = podspec.Tracing{Endpoint: server.URL, HeaderDir: dir} })

		a, other := startRun("traced"), startRun("other")
		Expect(fmt.Sprint(a.pod, a.sync(""))).NotTo(ContainSubstring("hunter2"))

		By("refusing what is not the run's own, or too large")
		Expect(a.RelaySpans(ctx, spanOf(other.run))).To(refused("own trace"))
		Eventually(a.RelaySpans).WithArguments(ctx, make([]byte, gatewayrpc.MaxSpans+1)).Should(refused("at most"))
		stranger := a.wire()
		stranger.token = ""
		Expect(stranger.post(gatewayrpc.RouteSpans, string(spanOf(a.run)))).Error().To(beRefusedWith(http.StatusUnauthorized, ""))
		Expect(receiver.Spans()).To(BeEmpty())

		By("letting a pod have one request at a time")
		hang.Store(true)
		first := inBackground(func() gatewayrpc.SpansResult { return other.RelaySpans(ctx, spanOf(other.run)) })
		Eventually(arrived).Should(BeClosed())
		Expect(other.RelaySpans(ctx, spanOf(other.run))).To(HaveField("Retry", true))

		By("passing on the root span, which follows the run's end")
		endRun(a)
		close(release)
		Eventually(first).Should(Receive(BeZero()))
		Expect(receiver.Spans()).To(ConsistOf(HaveField("Name", "invoke_agent traced")))

		By("passing on nothing long after the end")
		Expect(patchStatus(a.run, "{completionTime: '"+time.Now().Add(-time.Hour).UTC().Format(time.RFC3339)+"'}")).To(Succeed())
		Eventually(a.RelaySpans).WithArguments(ctx, spanOf(a.run)).Should(refused("has ended"))

		By("saying what is wrong with the Secret")
		setHeader("Authorization", credential+"\nX-Other: 1")
		Expect(other.RelaySpans(ctx, spanOf(other.run))).To(refused("more than one line"))
		Expect(os.Remove(filepath.Join(dir, "Authorization"))).To(Succeed())
		Expect(other.RelaySpans(ctx, spanOf(other.run))).To(refused("missing or empty"))

		By("warning of spans that were lost after the run's end")
		setHeader("Authorization", credential+"-expired")
		endRun(other)
		Eventually(warnings).WithArguments("SpansLost").Should(ConsistOf(And(ContainSubstring("HTTP 401"), Not(ContainSubstring("hunter2")))))
	})
})
