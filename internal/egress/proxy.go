package egress

import (
	"context"
	"errors"
	"net"
	"net/http"
)

// Proxy serves the calls of one run.
type Proxy struct{}

// New makes a Proxy.
func New(Config) (*Proxy, error) { return &Proxy{}, nil }

// CABundle is the run's CA in PEM.
func (p *Proxy) CABundle() string { return "" }

// Serve is an HTTP proxy for one call.
func (p *Proxy) Serve(context.Context, net.Listener, Session) error { return errors.ErrUnsupported }

// Transport has the same guards as Serve. A connection is recorded when its response's body is closed.
func (p *Proxy) Transport(Session) http.RoundTripper { return nil }
