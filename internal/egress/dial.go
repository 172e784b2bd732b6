package egress

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
)

// serverConn is an open connection to a target, with the record that is completed when the connection closes.
type serverConn struct {
	*countingConn
	record Connection
}

// finish closes the connection and returns its record.
func (s *serverConn) finish(err error) Connection {
	_ = s.Close()
	record := s.record
	record.Sent, record.Received = s.written.Load(), s.read.Load()
	if err != nil {
		record.Refused = err.Error()
	}
	return record
}

func (r route) newServerConn(conn net.Conn, address string) *serverConn {
	return &serverConn{countingConn: &countingConn{Conn: conn}, record: Connection{Host: r.host, Port: r.port, Address: address}}
}

// open connects to the first of a route's addresses that answers.
func (c *sessionProxy) open(ctx context.Context, r route) (*serverConn, error) {
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	if r.byName {
		conn, err := c.dialThrough(ctx, r.upstream, r.target)
		if err != nil {
			return nil, fmt.Errorf("connecting to %s: %w", r.target, err)
		}
		return r.newServerConn(conn, ""), nil
	}
	var first error
	for _, addr := range r.addrs {
		conn, err := c.dialThrough(ctx, r.upstream, target{addr.String(), r.port})
		if err == nil {
			return r.newServerConn(conn, addr.String()), nil
		}
		first = cmp.Or(first, err)
	}
	return nil, fmt.Errorf("connecting to %s: %w", r.target, first)
}

// dialThrough dials t, through the upstream proxy if there is one.
func (c *sessionProxy) dialThrough(ctx context.Context, upstream *url.URL, t target) (net.Conn, error) {
	if upstream == nil {
		return c.dial(ctx, t.String())
	}
	conn, err := c.dialUpstream(ctx, upstream)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	tunnel, err := requestTunnel(conn, upstream.User, t)
	if err != nil {
		_ = conn.Close()
		return nil, fmt.Errorf("asking the cluster's outbound proxy: %w", err)
	}
	return tunnel, nil
}

func (c *sessionProxy) dial(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	return c.config.Dial(ctx, "tcp", address)
}

func (c *sessionProxy) dialUpstream(ctx context.Context, upstream *url.URL) (net.Conn, error) {
	port, known := defaultPorts[upstream.Scheme]
	if !known {
		return nil, errors.New("the cluster's outbound proxy must be an http or https URL")
	}
	conn, err := c.dial(ctx, net.JoinHostPort(upstream.Hostname(), cmp.Or(upstream.Port(), port)))
	if err != nil {
		return nil, fmt.Errorf("reaching the cluster's outbound proxy: %w", err)
	}
	if upstream.Scheme == "https" {
		return tls.Client(conn, &tls.Config{ServerName: upstream.Hostname(), RootCAs: c.config.RootCAs}), nil
	}
	return conn, nil
}

func requestTunnel(conn net.Conn, user *url.Userinfo, t target) (net.Conn, error) {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Host: t.String()}, Header: http.Header{}}
	if user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", Basic(user.Username(), password).Value)
	}
	if err := request.Write(conn); err != nil {
		return nil, err
	}
	head := bufio.NewReader(io.LimitReader(conn, maxHeaderBytes))
	response, err := http.ReadResponse(head, request) //nolint:bodyclose // The response's body is the tunnel, which must stay open.
	if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("it answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	return unread(conn, head), nil
}
