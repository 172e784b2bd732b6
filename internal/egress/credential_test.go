package egress_test

import (
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress"
)

// authorizations returns what each request so far brought to the server.
func authorizations() []string {
	var all []string
	for _, r := range w.requests.all() {
		all = append(all, strings.Join(r.Header["Authorization"], ","))
	}
	return all
}

var _ = Describe("A credential", func() {
	const (
		bearer = "Bearer " + secret
		other  = "other.example.com"
	)
	stars := strings.Repeat("*", len(secret))
	BeforeEach(func() { w.policy[site], w.dns[other] = withCredential, []string{publicIP} })

	It("replaces the client's header, and is recorded", func() {
		send(w.secure(),
			"GET / HTTP/1.1\r\nHost: example.com\r\nAuthorization: mine\r\nConnection: Authorization\r\nAccept-Encoding: br\r\nRange: bytes=0-3")
		Expect(authorizations()).To(Equal([]string{bearer}))
		Expect(w.requests.all()[0].Header).To(And(HaveKeyWithValue("Accept-Encoding", []string{"identity"}), Not(HaveKey("Range"))))
		Expect(w.journal()).To(ConsistOf(And(HaveField("Credential", true), HaveField("Address", publicIP), HaveField("Received", Not(BeZero())))))
	})

	It("is looked up in the policy for each request", func() {
		conn := w.secure()
		Expect(conn.Handshake()).To(Succeed())
		delete(w.policy, site)
		Expect(send(conn, "GET / HTTP/1.1\r\nHost: example.com").status).To(HavePrefix("403"))
	})

	DescribeTable("does not go with", func(head string) {
		w.policy[other] = withCredential
		Expect(send(w.secure(), head).status).To(HavePrefix("403"))
		Expect(w.dials.all()).To(BeEmpty())
	},
		Entry("another Host", "GET / HTTP/1.1\r\nHost: "+other),
		Entry("another port", "GET / HTTP/1.1\r\nHost: example.com:8443"),
		Entry("another URL", "GET https://"+other+"/ HTTP/1.1\r\nHost: example.com"),
		Entry("TRACE", "TRACE / HTTP/1.1\r\nHost: example.com"),
		Entry("a tunnel in the tunnel", "CONNECT example.com:443 HTTP/1.1"),
	)

	It("does not go to a server that cannot prove its name", func() {
		w.policy["example.org"], w.dns["example.org"] = withCredential, []string{publicIP}
		Expect(w.get("https://example.org").status).To(And(HavePrefix("502"), ContainSubstring("certificate")))
		Expect(w.requests.all()).To(BeEmpty())
		Expect(w.journal()).To(ConsistOf(HaveField("Credential", false)))
	})

	It("that is narrowed does not open its private address under another name", func() {
		w.policy[other], w.dns[other] = wildcard, []string{"10.0.0.1"}
		w.policy["10.0.0.1"] = egress.Decision{Allowed: true, Exact: true, ForRequest: func(_, path string) egress.RequestDecision { return egress.RequestDecision{Path: path} }}
		Expect(w.get("http://" + other).status).To(HavePrefix("403"))
		Expect(w.dials.all()).To(BeEmpty())
	})

	It("goes in the clear only to a private address", func() {
		Expect(w.get("http://example.com:443").status).To(ContainSubstring("not sent in the clear"))
		Expect(send(w.tunnel("example.com:8080"), "GET / HTTP/1.1\r\nHost: example.com").status).To(ContainSubstring("not sent in the clear"))
		Expect(w.get("http://example.com").status).To(ContainSubstring("not sent in the clear"))
		Expect(w.dials.all()).To(BeEmpty())
		w.dns[site] = []string{"10.0.0.1"}
		w.get("http://example.com")
		w.get("http://example.com:8080")
		Expect(authorizations()).To(Equal([]string{bearer, bearer}))
	})

	Context("and a redirect", func() {
		BeforeEach(func() {
			w.policy[other] = wildcard
			w.handler = func(rw http.ResponseWriter, r *http.Request) {
				if to := r.URL.Query().Get("to"); to != "" {
					http.Redirect(rw, r, to, http.StatusFound)
				}
			}
		})

		It("stays with its host", func() {
			w.get("https://example.com/?to=https://" + other)
			Expect(authorizations()).To(Equal([]string{bearer, ""}))
		})

		It("is not added by the Transport after a redirect by another host", func() {
			client := http.Client{Transport: w.proxy.Transport(w.session)}
			response, err := client.Get("https://example.com/?to=/?to=https://" + other + "/?to=https://example.com/?to=/")
			Expect(err).NotTo(HaveOccurred())
			Expect(response.Body.Close()).To(Succeed())
			Expect(authorizations()).To(Equal([]string{bearer, bearer, "", "", ""}))
			Expect(w.records.all()).To(HaveLen(5))
		})
	})

	It("is masked wherever a server repeats it, even byte by byte", func() {
		w.handler = func(rw http.ResponseWriter, _ *http.Request) {
			rw.Header().Set("Echo", bearer)
			rw.Header().Set("Trailer", "Late")
			rw.WriteHeader(http.StatusEarlyHints)
			for _, b := range []byte("s3" + secret + " " + url.QueryEscape(secret) + " s3c") {
				_, _ = rw.Write([]byte{b})
				rw.(http.Flusher).Flush()
			}
			rw.Header().Set("Late", secret)
		}
		got := w.get("https://example.com")
		Expect(got.body).To(Equal("s3" + stars + " ****" + stars + " s3c"))
		Expect(got.header.Get("Echo")).To(Equal("Bearer " + stars))

		conn := w.secure()
		Expect(io.WriteString(conn, "GET / HTTP/1.1\r\nHost: example.com\r\n\r\n")).Error().NotTo(HaveOccurred())
		Expect(io.ReadAll(conn)).To(And(HavePrefix("HTTP/1.1 200"), Not(ContainSubstring(secret))))
	})

	It("is masked as basic authentication, and under gzip that nobody asked for", func() {
		encoded := base64.StdEncoding.EncodeToString([]byte("git:" + secret))
		w.policy[site] = egress.Decision{Allowed: true, Credential: &egress.Credential{Header: "Authorization", Value: "Basic " + encoded, Secret: secret}}
		w.handler = func(rw http.ResponseWriter, r *http.Request) {
			rw.Header().Set("Content-Encoding", r.URL.RawQuery)
			packed := gzip.NewWriter(rw)
			_, _ = fmt.Fprint(packed, r.Header.Get("Authorization"), " ", secret)
			_ = packed.Close()
		}
		Expect(w.get("https://example.com?gzip").body).To(MatchRegexp(`^Basic \*+ \*+$`))
		Expect(w.get("https://example.com?br").status).To(ContainSubstring("cannot be masked"))
	})

	DescribeTable("is not shown by an odd answer", func(reply string) {
		w.dns[site] = []string{"10.0.0.1"}
		listen("81", func(conn net.Conn) {
			_, _ = conn.Read(make([]byte, 4096))
			_, _ = io.WriteString(conn, reply+"\r\n\r\n")
		})
		Expect(fmt.Sprint(w.get("http://example.com:81"), w.journal())).NotTo(ContainSubstring(secret))
	},
		Entry("in its status", "HTTP/1.1 401 "+secret),
		Entry("that is not HTTP", secret),
	)

	It("does not hold up a stream", func() {
		w.handler = func(rw http.ResponseWriter, r *http.Request) {
			_, _ = io.WriteString(rw, "event\n")
			rw.(http.Flusher).Flush()
			<-r.Context().Done()
		}
		response, err := w.client().Get("https://example.com")
		Expect(err).NotTo(HaveOccurred())
		Expect(io.ReadFull(response.Body, make([]byte, 6))).To(Equal(6))
		Expect(response.Body.Close()).To(Succeed())
	})
})

var _ = It("A transport with a credential sends nothing in the clear to a public host", func() {
	transport := egress.WithCredential{Next: w.proxy.Transport(w.session), Resolver: w}
	w.policy[site] = exact
	request := &http.Request{URL: &url.URL{Scheme: "http", Host: site}}
	Expect(transport.RoundTrip(request)).Error().To(MatchError(egress.ErrCleartext))
	Expect(w.dials.all()).To(BeEmpty())

	w.dns[site] = []string{"10.0.0.1"}
	response, err := transport.RoundTrip(request)
	Expect(err).NotTo(HaveOccurred())
	Expect(response.Body.Close()).To(Succeed())
})

var _ = It("A transport records a response that is still open when it is closed, and nothing afterwards", func() {
	w.policy[site] = exact
	transport := w.proxy.Transport(w.session)
	response, err := transport.RoundTrip(&http.Request{URL: &url.URL{Scheme: "http", Host: site}})
	Expect(err).NotTo(HaveOccurred())
	transport.Close()
	Expect(w.records.all()).To(HaveLen(1))
	Expect(response.Body.Close()).To(Succeed())
	Expect(w.records.all()).To(HaveLen(1))
})
