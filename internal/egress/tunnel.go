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

// tunnel passes bytes both ways, reading only a TLS ClientHello.
func (c *call) tunnel(ctx context.Context, client net.Conn, t target, exact bool) {
	r, err := c.plan(ctx, "https", t, exact)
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
	c.ledger.add(server.finish(err))
}

func pipe(to, from net.Conn) {
	if _, err := io.Copy(to, from); err != nil {
		_ = to.Close()
		return
	}
	_ = closeWrite(to)
}

// sniff reports whether the client begins with a TLS record of any type, as a server may skip others
// ahead of the handshake.
func sniff(client net.Conn) (_ net.Conn, isTLS bool) {
	buffer := bufio.NewReader(client)
	first, err := buffer.Peek(1)
	return unread(client, buffer), err == nil && first[0] >= 20 && first[0] <= 24
}

// checkServerName keeps a client from asking a shared front for another site. It returns the client
// with nothing read.
func checkServerName(client net.Conn, r route) (net.Conn, error) {
	client, isTLS := sniff(client)
	if !isTLS {
		return client, nil
	}
	var seen bytes.Buffer
	name, ok := serverName(mute{rewound{client, io.TeeReader(io.LimitReader(client, maxHeaderBytes), &seen)}})
	asked, _ := host.Normalize(name)
	switch {
	case !ok:
		return nil, refuse("the TLS handshake with %s cannot be read", r.host)
	case name == "" && (net.ParseIP(r.host) != nil || !r.mayBePublic()):
		// Clients leave out an address, and some a name without dots.
	case asked != r.host:
		return nil, refuse("a tunnel to %s must give that TLS server name, not %q", r.host, name)
	}
	return rewound{client, io.MultiReader(&seen, client)}, nil
}

// serverName lets crypto/tls parse a ClientHello, and goes no further.
func serverName(conn net.Conn) (name string, ok bool) {
	_ = tls.Server(conn, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		name, ok = hello.ServerName, true
		return nil, errors.ErrUnsupported
	}}).Handshake()
	return name, ok
}

// mute is a connection that drops what is written to it.
type mute struct{ net.Conn }

func (mute) Write(p []byte) (int, error) { return len(p), nil }
