//go:build linux

package repository_test

import (
	"context"
	"crypto/sha256"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress"
	. "gatehouse.dev/gatehouse/internal/repository/gittest"
)

// hosts is a resolver that knows only these names.
type hosts map[string]string

func (h hosts) LookupNetIP(_ context.Context, _, name string) ([]netip.Addr, error) {
	addr, err := netip.ParseAddr(h[name])
	return []netip.Addr{addr}, err
}

var _ = Describe("LFS files on another host", func() {
	const public = "93.184.216.34"
	var requests chan http.Header

	// storedAt returns a checkout whose server names href. Whatever is dialled, only loopback is reached.
	storedAt := func(href, address string) *checkout {
		requests = make(chan http.Header, 10)
		storage := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			requests <- r.Header
			_, _ = fmt.Fprint(w, "weights")
		}))
		DeferCleanup(storage.Close)
		c := newCheckout(Serve(tree{".gitattributes": LFSAttributes, "model.bin": "weights"}, func(w http.ResponseWriter, r *http.Request) bool {
			if pass := Demand(basic("ci"))(w, r); !pass || !strings.HasSuffix(r.URL.Path, "/objects/batch") {
				return pass
			}
			w.Header().Set("Content-Type", "application/vnd.git-lfs+json")
			_, _ = fmt.Fprintf(w, `{"objects": [{"oid": "%x", "size": 7, "actions": {"download": {"href": %q, "header": {"X-Signed": "yes", "X-Echo": %q}}}}]}`,
				sha256.Sum256([]byte("weights")), href, r.Header.Get("Authorization"))
			return false
		}))
		c.remote.Authorities = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: storage.Certificate().Raw}))
		c.remote.NewProxy = func(authorities string) (*egress.Proxy, error) {
			return egress.New(egress.Config{
				RootCAs: must(egress.TrustPool(authorities)), Resolver: hosts{"localhost": "127.0.0.1", "example.com": address},
				Dial: func(ctx context.Context, network, to string) (net.Conn, error) {
					if to != "127.0.0.1:"+must(url.Parse(c.origin.URL)).Port() {
						to = storage.Listener.Addr().String()
					}
					return new(net.Dialer).DialContext(ctx, network, to)
				},
			})
		}
		return c
	}

	It("are fetched from the public address that the server names, without the credential", func() {
		c := storedAt("https://example.com/object", public)
		Expect(c.leftOut()).To(BeEmpty())
		Expect(filesOf(c.dir)).To(HaveKeyWithValue("model.bin", "weights"))
		var header http.Header
		Expect(requests).To(Receive(&header))
		Expect(header).To(And(HaveKey("X-Signed"), Not(HaveKey("Authorization"))))
		Expect(fmt.Sprint(header)).NotTo(ContainSubstring(strings.TrimPrefix(basic("ci"), "Basic ")))
	})

	DescribeTable("stay pointers, and are named", func(href, address string) {
		Expect(storedAt(href, address).leftOut()).To(ConsistOf(MatchRegexp(`"model.bin".*"example.com".*not a public host`)))
		Expect(requests).NotTo(Receive())
	},
		Entry("at a private address", "https://example.com/object", "10.0.0.1"),
		Entry("over plain HTTP", "http://example.com/object", public),
		Entry("over plain HTTP on port 443", "http://example.com:443/object", public),
	)

	It("stay pointers if a guardrail does not allow the host", func() {
		c := storedAt("https://example.com/object", public)
		c.remote.Allows = func(address string) bool { return address != "https://example.com/" }
		Expect(c.leftOut()).To(ConsistOf(ContainSubstring(`runs.gitURLs does not list "https://example.com/*"`)))
		Expect(requests).NotTo(Receive())
	})
})
