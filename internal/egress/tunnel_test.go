package egress_test

import (
	"bufio"
	"crypto/tls"
	"io"
	"net"
	"net/http"
	"net/url"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress"
)

// listen serves one connection to a port of the made-up network.
func listen(port string, serve func(net.Conn)) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(listener.Close)
	w.servers[port] = listener.Addr()
	go func() {
		if conn, err := listener.Accept(); err == nil {
			serve(conn)
			_ = conn.Close()
		}
	}()
}

var _ = Describe("A tunnel", func() {
	BeforeEach(func() { w.policy[site] = exact })

	It("leaves TLS alone where there is no credential", func() {
		conn := w.secure()
		Expect(send(conn, "GET / HTTP/1.1\r\nHost: example.com").body).To(Equal("hello"))
		Expect(conn.ConnectionState().PeerCertificates[0].Equal(w.origin.Certificate())).To(BeTrue())
	})

	DescribeTable("passes on no handshake for another site", func(serverName, ahead string) {
		conn := w.tunnel("example.com:443")
		Expect(io.WriteString(conn, ahead)).To(Equal(len(ahead)))
		Expect(tls.Client(conn, &tls.Config{ServerName: serverName}).Handshake()).To(MatchError(ContainSubstring("access denied")))
		Expect(w.journal()).To(ConsistOf(And(HaveField("Refused", ContainSubstring("TLS server name")), HaveField("Sent", BeZero()))))
	},
		Entry("by name", "other.example.com", ""),
		Entry("by giving no name", publicIP, ""),
		Entry("behind a warning alert", "other.example.com", "\x15\x03\x01\x00\x02\x01\x5a"),
	)

	It("keeps plain HTTP on port 80 to its site", func() {
		Expect(send(w.tunnel("example.com:80"), "GET / HTTP/1.1\r\nHost: other.example.com").status).To(HavePrefix("403"))
		Expect(send(w.tunnel("example.com:80"), "GET / HTTP/1.1\r\nHost: example.com").body).To(Equal("hello"))
		Expect(send(w.open(), "GET http://example.com/ HTTP/1.1\r\nHost: other.example.com").body).To(Equal("hello"))
		Expect(w.requests.all()).To(HaveEach(HaveField("Host", site)))
	})

	It("lets the server speak first and the client finish first, and counts the bytes", func() {
		listen("22", func(conn net.Conn) {
			_, _ = io.WriteString(conn, "hi\n")
			all, _ := io.ReadAll(conn)
			_, _ = conn.Write(all)
		})
		conn := w.tunnel("example.com:22")
		Expect(bufio.NewReader(conn).ReadString('\n')).To(Equal("hi\n"))
		Expect(io.WriteString(conn, "ping")).To(Equal(4))
		Expect(conn.(*net.TCPConn).CloseWrite()).To(Succeed())
		Expect(io.ReadAll(conn)).To(BeEquivalentTo("ping"))
		Expect(w.journal()).To(Equal([]egress.Connection{{Host: site, Port: 22, Address: publicIP, Sent: 4, Received: 7}}))
	})

	It("is closed and recorded when the call ends, as is a request that hangs", func() {
		w.handler = func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
		tunnel := w.tunnel("example.com:443")
		Expect(io.WriteString(w.open(), "GET http://example.com/ HTTP/1.1\r\n\r\n")).Error().NotTo(HaveOccurred())
		Eventually(w.requests.all).Should(HaveLen(1))
		Expect(w.journal()).To(HaveLen(2))
		Expect(io.ReadAll(tunnel)).To(BeEmpty())
	})

	It("waits its turn when too many are open", func() {
		var first net.Conn
		for range 128 {
			first = w.tunnel("example.com:80")
		}
		Expect(io.WriteString(w.open(), "GET http://example.com/ HTTP/1.1\r\n\r\n")).Error().NotTo(HaveOccurred())
		Consistently(w.requests.all).Should(BeEmpty())
		Expect(first.Close()).To(Succeed())
		Eventually(w.requests.all).Should(HaveLen(1))
	})

	It("tells a network failure from a refusal", func() {
		_, status := w.connect("example.com:81")
		Expect(status).To(ContainSubstring("502 Gatehouse: connecting to example.com:81: connection refused"))
	})
})

var _ = Describe("The cluster's outbound proxy", func() {
	var asked *list[string]

	BeforeEach(func() {
		asked = new(list[string])
		w.upstream = &url.URL{Scheme: "http", Host: "proxy.corp:3128", User: url.UserPassword("u", "p")}
		originAddress := w.origin.Listener.Addr().String()
		listen("3128", func(conn net.Conn) {
			request, err := http.ReadRequest(bufio.NewReader(conn))
			if err != nil || request.Header.Get("Proxy-Authorization") != "Basic dTpw" {
				_, _ = io.WriteString(conn, "HTTP/1.1 407 Who\r\n\r\n")
				return
			}
			asked.add(request.Method + " " + request.RequestURI)
			_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n")
			if request.Method != http.MethodConnect {
				_, _ = io.WriteString(conn, "hello")
			} else if origin, err := net.Dial("tcp", originAddress); err == nil {
				go func() { _, _ = io.Copy(origin, conn); _ = origin.Close() }()
				_, _ = io.Copy(conn, origin)
			}
		})
	})

	DescribeTable("carries what passed the checks", func(decision egress.Decision, addresses []string, url, want string) {
		w.policy[site], w.dns[site] = decision, addresses
		Expect(w.get(url).body).To(Equal("hello"))
		Expect(asked.all()).To(Equal([]string{want}))
		Expect(w.dials.all()).To(Equal([]string{"proxy.corp:3128"}))
	},
		Entry("a wildcard's host by its checked address", wildcard, []string{publicIP}, "https://example.com", "CONNECT "+publicIP+":443"),
		Entry("an exact host by name", exact, []string{publicIP}, "https://example.com", "CONNECT example.com:443"),
		Entry("an exact host that only it can resolve", withCredential, nil, "https://example.com", "CONNECT example.com:443"),
		Entry("plain HTTP without a tunnel", exact, nil, "http://example.com/a", "GET http://example.com/a"),
	)

	DescribeTable("is no way around the checks", func(decision egress.Decision, addresses []string) {
		w.policy[site], w.dns[site] = decision, addresses
		Expect(reaches(site)).To(BeFalse())
	},
		Entry("a wildcard's host that cannot be checked", wildcard, nil),
		Entry("a private address", wildcard, []string{"10.0.0.1"}),
		Entry("metadata", exact, []string{"169.254.169.254"}),
	)

	It("is named when it refuses", func() {
		w.policy[site], w.upstream.User = exact, nil
		_, status := w.connect("example.com:443")
		Expect(status).To(ContainSubstring("outbound proxy: it answered 407"))
	})
})
