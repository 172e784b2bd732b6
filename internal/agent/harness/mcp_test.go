package harness

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	adapters "gatehouse.dev/gatehouse/internal/harness"
)

func TestHarness(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Harness driver")
}

var _ = Describe("The MCP server, while a call waits for an approval", func() {
	var p *process
	BeforeEach(func() {
		p = &process{Driver: &Driver{adapter: adapters.Adapter{CallIDKey: "callId"}}, jobs: make(chan func(context.Context) error), stopped: make(chan struct{})}
		DeferCleanup(func() { close(p.stopped) })
	})
	// post sends a message for a program that hangs up at once.
	post := func(body io.Reader) string {
		ctx, cancel := context.WithCancel(context.Background())
		cancel()
		w := httptest.NewRecorder()
		p.serveMCP(w, httptest.NewRequestWithContext(ctx, http.MethodPost, mcpPath, body))
		return w.Body.String()
	}
	callOf := func(id string) io.Reader {
		return strings.NewReader(`{"id":1,"method":"tools/call","params":{"_meta":{"callId":"` + id + `"}}}`)
	}

	It("keeps only so many further calls", func() {
		for range maxPendingCalls {
			Expect(post(callOf("c"))).To(BeEmpty())
		}
		Expect(post(callOf("c"))).To(ContainSubstring("calls may wait at once"))
	})

	It("keeps no huge ID", func() {
		Expect(post(callOf(strings.Repeat("c", maxProviderID)))).To(ContainSubstring("with a short ID"))
		Expect(p.pending.Load()).To(BeZero())
	})
})
