package gatewayrpc_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"

	"gatehouse.dev/gatehouse/internal/contract/gatewayrpc"
)

func TestProtocol(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(time.Minute)
	RunSpecs(t, "Protocol")
}

type request struct {
	route, token, agent, body string
	arrived                   time.Time
}

func certificatePEM(der []byte) []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
}

func strangersCA() []byte {
	public, private, err := ed25519.GenerateKey(nil)
	Expect(err).To(Succeed())
	template := &x509.Certificate{IsCA: true, BasicConstraintsValid: true, NotAfter: time.Now().Add(time.Hour)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	Expect(err).To(Succeed())
	return certificatePEM(der)
}

var _ = Describe("The client", func() {
	var (
		mu       sync.Mutex
		requests []request
		// failures are the statuses of the first requests.
		failures []int

		server            *httptest.Server
		client            *gatewayrpc.Client
		tokenFile, caFile string
		warnings          *gbytes.Buffer
	)
	seen := func() []request {
		mu.Lock()
		defer mu.Unlock()
		return requests
	}
	serve := func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		mu.Lock()
		defer mu.Unlock()
		requests = append(requests, request{r.URL.Path, r.Header.Get("Authorization"), r.Header.Get(gatewayrpc.AgentHeader), string(body), time.Now()})
		if len(requests) <= len(failures) {
			http.Error(w, "the cause", failures[len(requests)-1])
			return
		}
		_ = json.NewEncoder(w).Encode(map[string]string{"revision": "r2", "name": r.URL.Path})
	}

	BeforeEach(func() {
		requests, failures, warnings = nil, nil, gbytes.NewBuffer()
		DeferCleanup(slog.SetDefault, slog.Default())
		slog.SetDefault(slog.New(slog.NewTextHandler(warnings, nil)))
		server = httptest.NewUnstartedServer(http.HandlerFunc(serve))
		server.Config.ErrorLog = log.New(GinkgoWriter, "", 0)
		server.StartTLS()
		DeferCleanup(server.Close)

		dir := GinkgoT().TempDir()
		tokenFile, caFile = dir+"/token", dir+"/ca.crt"
		Expect(os.WriteFile(tokenFile, []byte("first\n"), 0o600)).To(Succeed())
		Expect(os.WriteFile(caFile, certificatePEM(server.Certificate().Raw), 0o600)).To(Succeed())
		client = gatewayrpc.NewClient(server.URL, tokenFile, caFile)
	})

	It("sends each request to its route", func(ctx context.Context) {
		Expect(client.Start(ctx, gatewayrpc.Start{})).To(Succeed())
		Expect(client.Progress(ctx, gatewayrpc.Progress{})).To(Succeed())
		Expect(client.Ask(ctx, gatewayrpc.Ask{})).To(HaveField("Name", gatewayrpc.RouteAsk))
		Expect(client.Await(ctx, gatewayrpc.ApprovalRef{})).To(HaveField("Name", gatewayrpc.RouteAwait))
		Expect(client.Claim(ctx, gatewayrpc.ApprovalRef{})).To(HaveField("Name", gatewayrpc.RouteClaim))
		Expect(client.Finish(ctx, gatewayrpc.Finish{})).To(Succeed())
		Expect([]string{seen()[0].route, seen()[1].route, seen()[5].route}).To(
			HaveExactElements(gatewayrpc.RouteStart, gatewayrpc.RouteProgress, gatewayrpc.RouteFinish))
	})

	It("repeats a request until it is served, and counts the lease from the last attempt", func(ctx context.Context) {
		failures = []int{http.StatusServiceUnavailable, http.StatusUnauthorized}
		assignment, leaseEnd, err := client.Sync(ctx, gatewayrpc.Sync{Revision: "r1"})
		Expect(err).To(Succeed())
		Expect(assignment.Revision).To(Equal("r2"))
		Expect(seen()).To(HaveLen(3))
		for _, r := range seen() {
			Expect(r.body).To(MatchJSON(`{"revision": "r1"}`))
		}
		Expect(leaseEnd.Add(-gatewayrpc.Lease)).To(And(BeTemporally(">", seen()[1].arrived), BeTemporally("<", seen()[2].arrived)))
	})

	DescribeTable("does not retry after a final status",
		func(ctx context.Context, status int) {
			failures = []int{status}
			err := client.Start(ctx, gatewayrpc.Start{})
			Expect(err).To(MatchError("the cause"))
			Expect(gatewayrpc.HasStatus(err, status)).To(BeTrue())
			Expect(seen()).To(HaveLen(1))
		},
		Entry("refused", gatewayrpc.StatusRefused),
		Entry("dismissed", gatewayrpc.StatusDismissed),
	)

	It("reads a replaced token, and sends an agent ID of its own", func(ctx context.Context) {
		Expect(client.Start(ctx, gatewayrpc.Start{})).To(Succeed())
		Expect(os.WriteFile(tokenFile, []byte("second"), 0o600)).To(Succeed())
		Expect(client.Start(ctx, gatewayrpc.Start{})).To(Succeed())
		Expect(gatewayrpc.NewClient(server.URL, tokenFile, caFile).Start(ctx, gatewayrpc.Start{})).To(Succeed())
		Expect([]string{seen()[0].token, seen()[1].token}).To(HaveExactElements("Bearer first", "Bearer second"))
		Expect(seen()[1].agent).To(And(Equal(seen()[0].agent), Not(Equal(seen()[2].agent))))
	})

	DescribeTable("sends nothing until the CA file verifies the server",
		func(ctx context.Context, bundle func() []byte, warning string) {
			Expect(os.WriteFile(caFile, bundle(), 0o600)).To(Succeed())
			done := make(chan error, 1)
			go func() { done <- client.Start(ctx, gatewayrpc.Start{}) }()
			Eventually(warnings).Should(gbytes.Say(warning))
			Expect(seen()).To(BeEmpty())
			Expect(os.WriteFile(caFile, certificatePEM(server.Certificate().Raw), 0o600)).To(Succeed())
			Eventually(done).Should(Receive(Succeed()))
		},
		Entry("another CA", strangersCA, "unknown authority"),
		Entry("an empty file", func() []byte { return nil }, "holds none"),
	)

	It("stops trying when its context ends", func() {
		failures = []int{500, 500, 500, 500, 500, 500, 500, 500, 500, 500}
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		done := make(chan error, 1)
		go func() { done <- client.Start(ctx, gatewayrpc.Start{}) }()
		Eventually(warnings).Should(gbytes.Say("trying again"))
		cancel()
		Eventually(done).Should(Receive(MatchError(context.Canceled)))
	})
})
