package egress

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"

	"gatehouse.dev/gatehouse/internal/egress/host"
)

// accessDenied is a fatal TLS alert.
const accessDenied = "\x15\x03\x03\x00\x02\x02\x31"

// tunnel copies bytes in both directions. It inspects only the TLS ClientHello.
func (c *sessionProxy) tunnel(ctx context.Context, client net.Conn, t target, exact bool) {
	r, err := c.planRoute(ctx, "https", t, exact)
	if err != nil {
		c.reject(client, t, err)
		return
	}
	server, err := c.open(ctx, r)
	if err != nil {
		c.reject(client, t, err)
		return
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	_, _ = io.WriteString(client, established)

	// In some protocols the server speaks first, so this does not wait for the client.
	received := make(chan struct{})
	go func() {
		defer close(received)
		pipe(client, server)
	}()
	checked, err := checkServerName(client, r)
	if err != nil {
		_, _ = io.WriteString(client, accessDenied)
		_ = server.Close()
	} else {
		pipe(server, checked)
	}
	<-received
	c.recorder.add(server.finish(err))
}

func pipe(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil {
		_ = to.Close()
		return
	}
	_ = closeWrite(to)
}

// sniffTLS reports whether the client starts with a TLS record. Any record type counts, because a server may skip other
// records before the handshake.
func sniffTLS(client net.Conn) (_ net.Conn, isTLS bool) {
	buffer := bufio.NewReader(client)
	first, err := buffer.Peek(1)
	return unread(client, buffer), err == nil && first[0] >= 20 && first[0] <= 24
}

// checkServerName compares the TLS server name with the route's host, so that a client cannot reach another site behind the
// same CDN. The returned connection replays the bytes that the check has read.
func checkServerName(client net.Conn, r route) (net.Conn, error) {
	client, isTLS := sniffTLS(client)
	if !isTLS {
		return client, nil
	}
	var seen bytes.Buffer
	name, ok := serverName(readOnlyConn{replayConn{client, io.TeeReader(io.LimitReader(client, maxHeaderBytes), &seen)}})
	asked, _ := host.Normalize(name)
	switch {
	case !ok:
		return nil, refuse("the TLS handshake with %s cannot be read", r.host)
	case name == "" && (net.ParseIP(r.host) != nil || !r.mayBePublic()):
		// Clients send no server name for an IP address, and some send none for a name without dots.
	case asked != r.host:
		return nil, refuse("a tunnel to %s must give that TLS server name, not %q", r.host, name)
	}
	return replayConn{client, io.MultiReader(&seen, client)}, nil
}

// serverName has crypto/tls parse a ClientHello, and then aborts the handshake.
func serverName(conn net.Conn) (name string, ok bool) {
	_ = tls.Server(conn, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name, ok = hello.ServerName, true
		return nil, errors.ErrUnsupported
	}}).Handshake()
	return name, ok
}

// readOnlyConn is a connection that discards writes.
type readOnlyConn struct{ net.Conn }

func (readOnlyConn) Write(p []byte) (int, error) { return len(p), nil }
