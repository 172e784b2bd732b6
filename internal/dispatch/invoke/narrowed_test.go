//go:build linux

package invoke_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"sigs.k8s.io/yaml"

	"gatehouse.dev/gatehouse/api/v1alpha1"
	"gatehouse.dev/gatehouse/internal/dispatch/invoke"
	"gatehouse.dev/gatehouse/internal/egress"
	"gatehouse.dev/gatehouse/internal/policy"
	"gatehouse.dev/gatehouse/internal/policy/tool"
)

var _ = Describe("A narrowed credential", func() {
	const (
		reader = "methods: [GET], pathPrefixes: [/repos/a, /projects/g%2Fp], credential: {secretRef: {name: s, key: reader}}"
		writer = "methods: [POST], pathPrefixes: [/repos/a/issues], credential: {secretRef: {name: s, key: writer}}"
		admin  = "pathPrefixes: [/repos/a/hooks/admin], approvedOnly: true, credential: {secretRef: {name: s, key: admin}}"
		form   = "Content-Type: application/x-www-form-urlencoded"
		parts  = "Content-Type: multipart/form-data; boundary=b"
	)
	var (
		address string
		gate    atomic.Pointer[policy.Gate]
		network invoke.Network
		job     invoke.Job
		// arrived has each request that reached the server, and refused each refusal that was journalled.
		arrived, refused chan string
		// asked gets a value whenever the proxy has read the policy.
		asked chan struct{}
	)
	under := func(rules ...string) {
		host, port, _ := net.SplitHostPort(address)
		spec := "spec: {profile: full, gating: {default: allow}, network: {allow: ["
		for _, rule := range rules {
			spec += fmt.Sprintf("{host: %s, ports: [%s], %s},", host, port, rule)
		}
		gate.Store(must(policy.LoadGate([]json.RawMessage{must(yaml.YAMLToJSON([]byte(spec + "]}}")))}, false)))
	}

	BeforeEach(func() {
		arrived, refused, asked = make(chan string, 10), make(chan string, 10), make(chan struct{}, 100)
		server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			arrived <- strings.Join(strings.Fields(fmt.Sprintln(r.Method, r.RequestURI, r.Header.Get("Authorization"), r.Header.Get("Upgrade"), string(body))), " ")
			if to := r.URL.Query().Get("to"); to != "" {
				w.Header().Set("Location", to)
				w.WriteHeader(http.StatusFound)
			}
		}))
		DeferCleanup(server.Close)
		address = server.Listener.Addr().String()
		roots := x509.NewCertPool()
		roots.AddCert(server.Certificate())
		network = invoke.Network{
			Proxy: must(egress.New(egress.Config{RootCAs: roots})), SocketDir: tree{}.Create(),
			Secret: func(ref v1alpha1.SecretKeyReference) (string, error) { return ref.Key, nil },
		}
		job = invoke.Job{
			Current: func(context.Context) *policy.Gate {
				defer func() { asked <- struct{}{} }()
				return gate.Load()
			},
			Record: func(made egress.Connection) {
				if made.Refused != "" {
					refused <- made.Refused
				}
			},
		}
		under(reader, writer, admin)
	})

	dial := func() net.Conn {
		socket, stop, err := network.Serve(ctx, invoke.SessionOf(network, job))
		Expect(err).To(Succeed())
		DeferCleanup(stop)
		return must(net.Dial("unix", socket))
	}
	// tunnel connects as a process would that prefers HTTP/2.
	tunnel := func() *tls.Conn {
		conn, roots := dial(), x509.NewCertPool()
		must(fmt.Fprintf(conn, "CONNECT %s HTTP/1.1\r\n\r\n", address))
		must(io.ReadFull(conn, make([]byte, len("HTTP/1.1 200 Connection established\r\n\r\n"))))
		roots.AppendCertsFromPEM([]byte(network.Proxy.CABundle()))
		secure := tls.Client(conn, &tls.Config{ServerName: "127.0.0.1", RootCAs: roots, NextProtos: []string{"h2", "http/1.1"}})
		Expect(secure.Handshake()).To(Succeed())
		return secure
	}
	// request takes a method and a target, and then any headers and a body, each on a line, with an empty line before the body.
	request := func(short string) string {
		head, body, _ := strings.Cut(strings.ReplaceAll(short, "SERVER", address), "\n\n")
		lines := strings.Split(head, "\n")
		lines[0] += " HTTP/1.1"
		if !strings.Contains(head, "\nHost:") {
			lines = append(lines, "Host: "+address)
		}
		return fmt.Sprintf("%s\r\nContent-Length: %d\r\n\r\n%s", strings.Join(lines, "\r\n"), len(body), body)
	}
	// send returns the status line, once the proxy has closed the connection.
	send := func(conn net.Conn, raw string) string {
		defer func() { _ = conn.Close() }()
		must(io.WriteString(conn, raw))
		answer := bufio.NewReader(conn)
		status := must(answer.ReadString('\n'))
		_, _ = io.Copy(io.Discard, answer)
		return status
	}
	expectRefusal := func(status, why string) {
		GinkgoHelper()
		Expect(status).To(And(HavePrefix("HTTP/1.1 403"), ContainSubstring(why)))
		Expect(refused).To(Receive(ContainSubstring(why)))
		Expect(arrived).NotTo(Receive())
	}

	DescribeTable("goes with what was judged", func(short, want string) {
		Expect(send(tunnel(), request(short))).To(HavePrefix("HTTP/1.1 200"))
		Expect(arrived).To(Receive(Equal(want)))
	},
		EntryDescription("%[1]q"),
		Entry(nil, "GET /repos/a", "GET /repos/a Bearer reader"),
		Entry(nil, "GET /repos/a/?payment_method=x&method=y", "GET /repos/a/?payment_method=x&method=y Bearer reader"),
		Entry(nil, "GET //repos/b/%2e%2E/./%61//c%2b%20d", "GET /repos/a/c%2B%20d Bearer reader"),
		Entry(nil, "GET /repos/a/compare/x...y", "GET /repos/a/compare/x...y Bearer reader"),
		Entry(nil, "GET /projects/g%2fp/files/src%2F.env", "GET /projects/g%2Fp/files/src%2F.env Bearer reader"),
		Entry(nil, "GET https://SERVER/repos/a", "GET /repos/a Bearer reader"),
		Entry(nil, "POST /repos/a/issues\n"+form+"\n\n"+`{"title":"_method is odd"}`, `POST /repos/a/issues Bearer writer {"title":"_method is odd"}`),
		Entry(nil, "POST /repos/a/issues\nContent-Type: text/plain\n\n_method=x", "POST /repos/a/issues Bearer writer _method=x"),
	)

	DescribeTable("never reaches the server with", func(short, why string) {
		expectRefusal(send(tunnel(), request(short)), why)
	},
		EntryDescription("%.90[1]q"),
		Entry(nil, "DELETE /repos/a", "does not allow DELETE /repos/a at 127.0.0.1, only GET on /repos/a or /projects/g%2Fp and below"),
		Entry(nil, "POST /repos/a/forks", "does not allow"),
		Entry(nil, "get /repos/a", "does not allow get"),
		Entry(nil, "delete /repos/a", "does not allow delete"),
		Entry(nil, "GET /repos/ab", "does not allow"),
		Entry(nil, "GET /repos/a/../b", "GET /repos/b"),
		Entry(nil, "GET /repos/a/%2e%2E/b", "GET /repos/b"),
		Entry(nil, "GET /repos/a//../b", "GET /repos/b"),
		Entry(nil, "GET //b/repos/a", "GET /b/repos/a"),
		Entry(nil, "GET /repos%2Fa", "does not allow"),
		Entry(nil, "GET /projects/g/p", "does not allow"),
		Entry(nil, "GET /projects/g%2Fp%2Fq", "does not allow"),
		Entry(nil, "GET /repos/a/..%2Fb", "only dots"),
		Entry(nil, "GET /repos/a/..%20/b", "only dots"),
		Entry(nil, "GET /repos/a/%EF%BC%8E%EF%BC%8E/b", "only dots"),
		Entry(nil, "GET /repos/a/%252e%252e/b", "encoded twice"),
		Entry(nil, "GET /repos/a/%c0%ae%c0%ae/b", "not UTF-8"),
		Entry(nil, "GET /repos/a/..%00/b", "control character"),
		Entry(nil, `GET /repos/a/..\b`, "backslash"),
		Entry(nil, "GET /repos/a/..%5cb", "backslash"),
		Entry(nil, "GET /repos/a/..;x/b", `";"`),
		Entry(nil, "OPTIONS *", "does not start"),
		Entry(nil, "GET https://SERVER/repos/b", "GET /repos/b"),
		Entry(nil, "GET /repos/a\nHost: other.invalid", "Host header"),
		Entry(nil, "GET /repos/a\nX-HTTP-Method-Override: DELETE", "the header"),
		Entry(nil, "GET /repos/a\nx_http_method: DELETE", "the header"),
		Entry(nil, "GET /repos/a\nX-Method-Override: DELETE", "the header"),
		Entry(nil, "GET /repos/a\nX-Original-URL: /repos/b", "the header"),
		Entry(nil, "GET /repos/a?x=%zz;%5Fmethod=DELETE", "_method"),
		Entry(nil, "POST /repos/a/issues?.method=DELETE", "_method"),
		Entry(nil, "POST /repos/a/issues\n"+form+"\n\na=1&_method=DELETE", "_method"),
		Entry(nil, "POST /repos/a/issues\n\n_method=DELETE", "_method"),
		Entry(nil, "POST /repos/a/issues\nContent-Type: text/plain\nConnection: Content-Type\n\n_method=DELETE", "_method"),
		Entry(nil, "POST /repos/a/issues\nContent-Type: application/json\n\n"+`{"\u005fmethod": "DELETE"}`, "_method"),
		Entry(nil, "POST /repos/a/issues\n"+parts+"\n\n--b\r\nContent-Disposition: form-data; name=\"_method\"\r\n\r\nDELETE\r\n--b--", "_method"),
		Entry(nil, "POST /repos/a/issues\n"+form+"\nContent-Encoding: gzip\n\nx", "compressed"),
		Entry(nil, "POST /repos/a/issues\n"+form+"; charset=utf-16\n\nx", "UTF-8"),
		Entry(nil, "POST /repos/a/issues\n"+form+"\n\n"+strings.Repeat("x", 1<<20+1), "at most 1 MiB"),
		Entry(nil, "GET /repos/b\nConnection: Upgrade\nUpgrade: websocket", "does not allow"),
		Entry(nil, "GET /repos/a/hooks/admin", "escalate: true"),
		Entry(nil, "GET /repos/a/Hooks%2FADMIN", "escalate: true"),
	)

	It("holds for a whole URL with no tunnel, whatever the Host header says", func() {
		expectRefusal(send(dial(), request("DELETE https://SERVER/repos/a\nHost: other.invalid")), "does not allow DELETE")
	})

	DescribeTable("lets no request follow", func(first string) {
		Expect(send(tunnel(), request(first)+request("DELETE /repos/a"))).To(HavePrefix("HTTP/1.1 200"))
		Expect(arrived).To(Receive(Equal("GET /repos/a Bearer reader")))
		Expect(arrived).NotTo(Receive())
	},
		Entry("on a connection that is kept alive", "GET /repos/a\nConnection: keep-alive"),
		Entry("an upgrade", "GET /repos/a\nConnection: Upgrade\nUpgrade: h2c"),
	)

	It("speaks no HTTP/2", func() {
		conn := tunnel()
		Expect(conn.ConnectionState().NegotiatedProtocol).To(BeEmpty())
		expectRefusal(send(conn, "PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n"), "Host header")
	})

	It("follows a policy that changes after the handshake", func() {
		conn := tunnel()
		under(writer)
		expectRefusal(send(conn, request("GET /repos/a")), "does not allow GET")
	})

	It("follows a policy that changes while a body is held back", func() {
		conn := tunnel()
		Expect(asked).To(Receive())
		must(io.WriteString(conn, strings.TrimSuffix(request("POST /repos/a/issues\n\na=1"), "1")))
		Eventually(asked).Should(Receive())
		under(reader)
		expectRefusal(send(conn, "1"), "does not allow POST")
	})

	It("gives an approved call the credential of the longest prefix", func() {
		job.Verdict = gate.Load().JudgeForRun(policy.Call{Tool: tool.FetchURL, Args: tool.Args{"url": "https://" + address + "/repos/a/hooks/admin"}})
		send(tunnel(), request("GET /repos/a/hooks/admin"))
		Expect(arrived).To(Receive(Equal("GET /repos/a/hooks/admin Bearer admin")))
	})

	It("is left out of the requests that only a plain rule for the host covers", func() {
		under("", reader)
		send(tunnel(), request("GET /repos/b"))
		Expect(arrived).To(Receive(Equal("GET /repos/b")))
	})

	It("holds for fetch_url, and for its redirects", func() {
		job.Gate, job.Call = gate.Load(), policy.Call{Tool: tool.FetchURL, Args: tool.Args{"url": "https://" + address + "/repos/a?to=/repos/b"}}
		Expect(invoke.Runner{Network: network}.Run(ctx, job)).To(HaveField("Text", ContainSubstring("does not allow GET /repos/b")))
		Expect(arrived).To(Receive(Equal("GET /repos/a?to=/repos/b Bearer reader")))
		Expect(arrived).NotTo(Receive())
		Expect(refused).To(Receive(ContainSubstring("GET /repos/b")))
	})
})
