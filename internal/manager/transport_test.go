package manager

import (
	"encoding/pem"
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

var _ = It("Notifications go by the cluster's proxy and authorities", func() {
	teapot := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusTeapot) })
	proxy, private := httptest.NewServer(teapot), httptest.NewTLSServer(teapot)
	DeferCleanup(proxy.Close)
	DeferCleanup(private.Close)
	transport, err := outboundTransport(podspec.Outbound{
		Proxy: proxy.URL, CABundle: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: private.Certificate().Raw})),
	})
	Expect(err).NotTo(HaveOccurred())

	client := &http.Client{Transport: transport}
	Expect(client.Get(private.URL)).To(HaveHTTPStatus(http.StatusTeapot))
	Expect(client.Get("http://receiver.invalid")).To(HaveHTTPStatus(http.StatusTeapot))
})
