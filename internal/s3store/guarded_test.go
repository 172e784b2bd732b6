//go:build linux

package s3store_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/s3store"
)

var _ = Describe("A guarded object", func() {
	var dialled chan string
	BeforeEach(func() {
		dialled = make(chan string, 100)
		config.Guarded, config.Endpoint, config.Region, config.Key = true, "http://store.example:9000", "us-east-1", "team/a.tar.gz"
		config.Proxy = http.ProxyURL(nil)
	})
	// guarded returns an object whose host resolves to an address. Whatever it dials, it gets the test's server.
	guarded := func(address string, handler http.HandlerFunc) *s3store.Object {
		behind := httptest.NewServer(handler)
		DeferCleanup(behind.Close)
		o := object()
		o.ResolveHostTo(address)
		o.DialWith(func(ctx context.Context, network, address string) (net.Conn, error) {
			dialled <- address
			return new(net.Dialer).DialContext(ctx, network, behind.Listener.Addr().String())
		})
		return o
	}
	archive := func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Last-Modified", "Tue, 01 Jan 2030 00:00:00 GMT")
		_, _ = io.WriteString(w, "archive")
	}
	link := func() string { return config.Endpoint + "/runs/team/a.tar.gz?X-Amz-Signature=1" }
	// bothWays reads with keys and with a link.
	bothWays := func(ctx context.Context, o *s3store.Object, w io.Writer) []error {
		return []error{o.Download(ctx, w, 100), o.DownloadLink(ctx, link(), false, w, 100)}
	}

	It("is read from the private address that was checked", func(ctx context.Context) {
		var read bytes.Buffer
		Expect(errors.Join(bothWays(ctx, guarded("10.0.0.7", archive), &read)...)).To(Succeed())
		Expect(read.String()).To(Equal("archivearchive"))
		Expect(dialled).To(Receive(Equal("10.0.0.7:9000")))
	})

	DescribeTable("dials nothing for a name that leads to", func(ctx context.Context, address, cause string) {
		Expect(bothWays(ctx, guarded(address, archive), io.Discard)).To(HaveEach(MatchError(ContainSubstring(cause))))
		Expect(dialled).To(BeEmpty())
	},
		Entry(nil, "127.0.0.1", "loopback"),
		Entry(nil, "::ffff:127.0.0.1", "loopback"),
		Entry(nil, "0.0.0.0", "loopback"),
		Entry(nil, "64:ff9b::7f00:1", "loopback"),
		Entry(nil, "fe80::1%eth0", "link-local"),
		Entry(nil, "169.254.169.254", "metadata"),
		Entry(nil, "100.100.100.200", "metadata"),
	)

	DescribeTable("uses a proxy only for HTTPS to a host that is not refused", func(ctx context.Context, endpoint string, want ...string) {
		config.Endpoint, config.Proxy = endpoint, http.ProxyURL(&url.URL{Scheme: "http", Host: "proxy.example:3128"})
		_ = guarded("10.0.0.7", http.NotFound).DownloadLink(ctx, link(), false, io.Discard, 100)
		Expect(dialled).To(HaveLen(len(want)))
		for _, address := range want {
			Expect(dialled).To(Receive(Equal(address)))
		}
	},
		Entry(nil, "https://store.example", "proxy.example:3128"),
		Entry(nil, "http://store.example", "10.0.0.7:80"),
		Entry(nil, "https://[::1]"),
	)

	It("follows no link to another path", func(ctx context.Context) {
		err := guarded("10.0.0.7", archive).DownloadLink(ctx, config.Endpoint+"/admin/team/a.tar.gz", false, io.Discard, 100)
		Expect(err).To(MatchError(ContainSubstring("another object")))
		Expect(dialled).To(BeEmpty())
	})

	DescribeTable("repeats nothing of an answer", func(ctx context.Context, answer, cause string) {
		o := guarded("10.0.0.7", func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, answer)
				_ = conn.Close()
			}
		})
		Expect(bothWays(ctx, o, io.Discard)).To(HaveEach(MatchError(And(ContainSubstring(cause), Not(ContainSubstring("private"))))))
	},
		Entry("in text", "HTTP/1.1 400 private\r\n\r\nprivate", "status 400"),
		Entry("in S3's form", "HTTP/1.1 400 Bad\r\n\r\n<Error><Code>private</Code><Message>private</Message></Error>", "status 400"),
		Entry("that has a known cause", "HTTP/1.1 404 No\r\n\r\n<Error><Code>NoSuchKey</Code><Message>private</Message></Error>", "deleted or has expired"),
		Entry("that redirects", "HTTP/1.1 302 Found\r\nLocation: /private\r\n\r\n", "status 302"),
		Entry("that is not HTTP", "private\r\n", "does not answer as an S3 server does"),
	)

	It("reads no endless name of a region", func(ctx context.Context) {
		config.Region = ""
		o := guarded("10.0.0.7", func(w http.ResponseWriter, _ *http.Request) {
			_, err := io.WriteString(w, "<LocationConstraint>")
			for err == nil {
				_, err = io.WriteString(w, strings.Repeat("x", 4096))
			}
		})
		Expect(o.Download(ctx, io.Discard, 100)).To(MatchError(s3store.ErrUnavailable))
	})
})
