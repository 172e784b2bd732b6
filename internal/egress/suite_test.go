package egress_test

import (
	"bufio"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"slices"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/egress"
)

func TestEgress(t *testing.T) {
	RegisterFailHandler(Fail)
	SetDefaultEventuallyTimeout(30 * time.Second)
	RunSpecs(t, "Egress")
}

const (
	site     = "example.com" // httptest's certificate is for this name and those below it
	publicIP = "93.184.216.34"
	secret   = "s3cret/t0ken+value"
)

var (
	wildcard       = egress.Decision{Allowed: true}
	exact          = egress.Decision{Allowed: true, Exact: true}
	withCredential = egress.Decision{Allowed: true, Exact: true, Credential: &egress.Credential{Header: "Authorization", Value: "Bearer " + secret, Secret: secret}}
)

// list is safe for concurrent use.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(item T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, item)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

// world is a proxy in a fake network: every address that the proxy dials leads to a server on loopback.
type world struct {
	policy   map[string]egress.Decision
	dns      map[string][]string
	servers  map[string]net.Addr // by port
	upstream *url.URL
	handler  http.HandlerFunc

	lookups, dials list[string]
	requests       list[*http.Request]
	records        list[egress.Connection]

	origin  *httptest.Server
	proxy   *egress.Proxy
	session egress.Session
	address string
	stop    func()
}

var w *world

var _ = BeforeEach(func() {
	w = &world{
		policy: map[string]egress.Decision{}, dns: map[string][]string{site: {publicIP}},
		handler: func(rw http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(rw, "hello") },
	}
	w.start()
})

func (w *world) start() {
	handler := http.HandlerFunc(func(rw http.ResponseWriter, r *http.Request) {
		w.requests.add(r)
		w.handler(rw, r)
	})
	plain := httptest.NewServer(handler)
	w.origin = httptest.NewUnstartedServer(handler)
	w.origin.Config.ErrorLog = log.New(GinkgoWriter, "", 0)
	w.origin.StartTLS()
	DeferCleanup(plain.Close)
	DeferCleanup(w.origin.Close)
	w.servers = map[string]net.Addr{"80": plain.Listener.Addr(), "8080": plain.Listener.Addr(), "443": w.origin.Listener.Addr()}

	var err error
	w.proxy, err = egress.New(egress.Config{
		Resolver: w, Dial: w.dial, RootCAs: w.originCA(),
		Upstream: func(*url.URL) (*url.URL, error) { return w.upstream, nil },
	})
	Expect(err).NotTo(HaveOccurred())
	w.session = egress.Session{Decide: func(_ context.Context, host string, _ int) egress.Decision { return w.policy[host] }, Record: w.records.add}

	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Expect(err).NotTo(HaveOccurred())
	w.address = listener.Addr().String()
	ctx, cancel := context.WithCancel(context.Background())
	served := make(chan error)
	go func() { served <- w.proxy.Serve(ctx, listener, w.session) }()
	w.stop = sync.OnceFunc(func() {
		cancel()
		Eventually(served).WithPolling(time.Millisecond).Should(Receive(BeNil()))
	})
	DeferCleanup(w.stop)
}

func (w *world) LookupNetIP(_ context.Context, _, name string) ([]netip.Addr, error) {
	w.lookups.add(name)
	var addrs []netip.Addr
	for _, addr := range w.dns[name] {
		addrs = append(addrs, netip.MustParseAddr(addr))
	}
	if addrs == nil {
		return nil, errors.New("no such host")
	}
	return addrs, nil
}

func (w *world) dial(_ context.Context, _, address string) (net.Conn, error) {
	w.dials.add(address)
	_, port, _ := net.SplitHostPort(address)
	if w.servers[port] == nil {
		return nil, errors.New("connection refused")
	}
	return net.Dial("tcp", w.servers[port].String())
}

func (w *world) originCA() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(w.origin.Certificate())
	return pool
}

func (w *world) bothCAs() *x509.CertPool {
	pool := w.originCA()
	pool.AppendCertsFromPEM([]byte(w.proxy.CABundle()))
	return pool
}

// journal ends the call and returns its records.
func (w *world) journal() []egress.Connection {
	w.stop()
	return w.records.all()
}

type answer struct {
	status, body string
	header       http.Header
}

func read(response *http.Response, err error) answer {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	Expect(err).NotTo(HaveOccurred())
	return answer{response.Status, string(body), response.Header}
}

// client goes through the proxy as a tool would.
func (w *world) client() *http.Client {
	return &http.Client{Transport: &http.Transport{
		Proxy: http.ProxyURL(&url.URL{Scheme: "http", Host: w.address}), TLSClientConfig: &tls.Config{RootCAs: w.bothCAs()},
	}}
}

func (w *world) get(url string) answer {
	GinkgoHelper()
	return read(w.client().Get(url)) //nolint:bodyclose // read closes it.
}

func (w *world) open() net.Conn {
	GinkgoHelper()
	conn, err := net.Dial("tcp", w.address)
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(func() { _ = conn.Close() })
	return conn
}

// send writes a request's head, and returns the answer.
func send(conn net.Conn, head string) answer {
	GinkgoHelper()
	defer func() { _ = conn.Close() }()
	Expect(io.WriteString(conn, head+"\r\n\r\n")).Error().NotTo(HaveOccurred())
	return read(http.ReadResponse(bufio.NewReader(conn), nil)) //nolint:bodyclose // read closes it.
}

// connect asks for a tunnel, and reads no more than the status line and the line after it.
func (w *world) connect(authority string) (conn net.Conn, status string) {
	GinkgoHelper()
	conn = w.open()
	Expect(io.WriteString(conn, "CONNECT "+authority+" HTTP/1.1\r\n\r\n")).Error().NotTo(HaveOccurred())
	for b, lines := make([]byte, 1), 0; lines < 2; {
		Expect(conn.Read(b)).To(Equal(1))
		if b[0] == '\n' {
			lines++
		} else if lines == 0 {
			status += string(b)
		}
	}
	return conn, status
}

func (w *world) tunnel(authority string) net.Conn {
	GinkgoHelper()
	conn, status := w.connect(authority)
	Expect(status).To(HavePrefix("HTTP/1.1 200"))
	return conn
}

func (w *world) secure() *tls.Conn {
	GinkgoHelper()
	return tls.Client(w.tunnel(site+":443"), &tls.Config{ServerName: site, RootCAs: w.bothCAs()})
}
