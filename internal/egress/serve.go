package egress

import (
	"bufio"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"time"

	"gatehouse.dev/gatehouse/internal/text"
)

const established = "HTTP/1.1 200 Connection established\r\n\r\n"

// serve handles one request from a client. Connections are never reused, so each request gets its own decision and record,
// and no request can be smuggled behind another.
func (c *sessionProxy) serve(ctx context.Context, client net.Conn) {
	defer context.AfterFunc(ctx, func() { _ = client.Close() })()
	defer lingeringClose(client)
	request, buffer := c.readRequest(client, target{})
	switch {
	case request == nil:
	case request.Method == http.MethodConnect:
		c.connect(ctx, unread(client, buffer), request.URL)
	default:
		c.forward(ctx, client, request)
	}
}

// lingeringClose drains the connection briefly before closing it. A close with unread data sends a TCP reset, and the client
// would lose the response.
func lingeringClose(conn net.Conn) {
	defer closeAfter(conn, time.Second)()
	_ = closeWrite(conn)
	_, _ = io.Copy(io.Discard, conn)
	_ = conn.Close()
}

// maxHeaderFields bounds memory: once parsed, many tiny headers take far more than their bytes.
const maxHeaderFields = 200

// readRequest returns a nil request if the client sent nothing, or sent an invalid request, which readRequest answers.
func (c *sessionProxy) readRequest(client net.Conn, t target) (*http.Request, *bufio.Reader) {
	defer closeAfter(client, setupTimeout)()
	limited := &io.LimitedReader{R: client, N: maxHeaderBytes}
	buffer := bufio.NewReader(limited)
	request, err := http.ReadRequest(buffer)
	if err != nil {
		if limited.N < maxHeaderBytes {
			c.reject(client, t, refuse("the proxy needs an HTTP/1 request with at most %d KiB of headers", maxHeaderBytes>>10))
		}
		return nil, nil
	}
	if len(request.Header) > maxHeaderFields {
		c.reject(client, t, refuse("the proxy takes at most %d headers", maxHeaderFields))
		return nil, nil
	}
	limited.N = math.MaxInt64
	return request, buffer
}

func (c *sessionProxy) connect(ctx context.Context, client net.Conn, u *url.URL) {
	t, err := targetOf(u)
	if err != nil {
		c.reject(client, t, err)
		return
	}
	decision, err := c.checkPolicy(ctx, t)
	switch {
	case err != nil:
		c.reject(client, t, err)
	case decision.Credential != nil, decision.ForRequest != nil:
		c.intercept(ctx, client, t)
	case t.port == 80: // Plain HTTP selects the site by the Host header, so the proxy must check that header.
		_, _ = io.WriteString(client, established)
		c.forwardTunnelled(ctx, client, "http", t)
	default:
		c.tunnel(ctx, client, t, decision.Exact)
	}
}

// intercept terminates the client's TLS for a host that has a credential, so that the proxy can add the credential.
func (c *sessionProxy) intercept(ctx context.Context, client net.Conn, t target) {
	_, _ = io.WriteString(client, established)
	stop := closeAfter(client, setupTimeout)
	defer stop()
	client, isTLS := sniffTLS(client)
	scheme := "http"
	if isTLS {
		server := tls.Server(client, &tls.Config{
			GetCertificate:         func(*tls.ClientHelloInfo) (*tls.Certificate, error) { return c.ca.issue(t.host) },
			SessionTicketsDisabled: true,
		})
		if err := server.HandshakeContext(ctx); err != nil {
			c.recorder.add(t.failed(fmt.Errorf("the client broke off TLS, perhaps because it does not trust the run's CA: %w", err)))
			return
		}
		defer func() { _ = server.CloseWrite() }()
		client, scheme = server, "https"
	}
	stop()
	c.forwardTunnelled(ctx, client, scheme, t)
}

// forwardTunnelled forwards a request that comes through a tunnel to t.
func (c *sessionProxy) forwardTunnelled(ctx context.Context, client net.Conn, scheme string, t target) {
	request, _ := c.readRequest(client, t)
	if request == nil {
		return
	}
	u := &url.URL{Scheme: scheme, Host: request.Host}
	if asked, err := targetOf(u); err != nil || asked.host != t.host || u.Port() != "" && asked.port != t.port {
		c.reject(client, t, refuse("a request through a tunnel to %s must name that host in its Host header", t))
		return
	}
	request.URL.Scheme, request.URL.Host = scheme, t.String()
	c.forward(ctx, client, request)
}

func (c *sessionProxy) forward(ctx context.Context, client net.Conn, request *http.Request) {
	if request.Header.Get("Expect") != "" {
		request.Header.Del("Expect")
		_, _ = io.WriteString(client, "HTTP/1.1 100 Continue\r\n\r\n")
	}
	if request.Body != http.NoBody {
		request.Body = io.NopCloser(request.Body) // The body's own Close would block until the client has sent the whole body.
	}
	response, err := c.RoundTrip(request.WithContext(ctx))
	if err != nil {
		writeError(client, err)
		return
	}
	defer func() { _ = response.Body.Close() }()
	response.Close = true
	response.ProtoMajor, response.ProtoMinor = 1, min(request.ProtoMinor, 1)
	if response.ContentLength < 0 { // Chunked encoding lets the client detect a truncated body.
		response.TransferEncoding = []string{"chunked"}
	}
	_ = response.Write(client)
}

func (c *sessionProxy) reject(client net.Conn, t target, err error) {
	c.recorder.add(t.failed(err))
	writeError(client, err)
}

// writeError answers with an error. The status line repeats the cause, because most clients show only that line.
func writeError(client io.Writer, err error) {
	status := http.StatusBadGateway
	if _, refused := errors.AsType[refusalError](err); refused {
		status = http.StatusForbidden
	}
	cause := "Gatehouse: " + text.Line(err.Error(), maxText)
	_, _ = fmt.Fprintf(client, "HTTP/1.1 %d %s\r\nContent-Type: text/plain; charset=utf-8\r\nContent-Length: %d\r\nConnection: close\r\n\r\n%s\n",
		status, cause, len(cause)+1, cause)
}
