package egress

import (
	"context"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"sync"
	"time"
)

const (
	maxHeaderBytes = 64 << 10
	setupTimeout   = 30 * time.Second // for a request's headers, a TLS handshake or a DNS lookup
	dialTimeout    = 10 * time.Second // for each address
)

// Proxy serves the tool calls of one run.
type Proxy struct {
	config Config
	ca     *certificateAuthority
}

// New makes a Proxy with a certificate authority of its own, whose key never leaves memory.
func New(config Config) (*Proxy, error) {
	if config.Resolver == nil {
		config.Resolver = absoluteFirst{net.DefaultResolver}
	}
	if config.Dial == nil {
		config.Dial = new(net.Dialer).DialContext
	}
	if config.Upstream == nil {
		config.Upstream = func(*url.URL) (*url.URL, error) { return nil, nil }
	}
	ca, err := newCertificateAuthority()
	if err != nil {
		return nil, fmt.Errorf("making the run's certificate authority: %w", err)
	}
	return &Proxy{config: config, ca: ca}, nil
}

// CABundle returns the run's CA in PEM. Tools must trust this CA in addition to the system's CAs.
func (p *Proxy) CABundle() string { return p.ca.pem }

// Serve runs an HTTP proxy for one tool call, and returns nil once ctx ends. Before it returns, it closes the listener, and
// closes and records each connection. An idle connection has no time limit but ctx, unless another client needs its slot.
func (p *Proxy) Serve(ctx context.Context, listener net.Listener, session Session) error {
	c := p.forSession(session)
	defer c.Close()
	var clients sync.WaitGroup
	defer clients.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	clients.Go(func() {
		<-ctx.Done()
		_ = listener.Close()
	})

	slots := newSlots()
	for {
		conn, err := listener.Accept()
		if err != nil {
			select {
			case <-ctx.Done():
				return nil
			default:
				return fmt.Errorf("accepting a connection to the proxy: %w", err)
			}
		}
		client := &countingConn{Conn: conn}
		clientCtx, release, acquired := slots.acquire(ctx, client)
		if !acquired {
			_ = conn.Close()
			return nil
		}
		clients.Go(func() {
			defer release()
			c.serve(clientCtx, client)
		})
	}
}

// Transport makes the same checks as Serve, and returns a refusal as an error. It records a connection when the response's
// body is closed. A request has no time limit but its context.
type Transport interface {
	http.RoundTripper
	// Close ends the responses that are still open, and completes the records.
	Close()
}

// Transport returns a Transport for requests that the agent makes itself on behalf of a tool call.
func (p *Proxy) Transport(session Session) Transport { return p.forSession(session) }

// sessionProxy is a Proxy that is bound to one Session.
type sessionProxy struct {
	*Proxy
	decide   func(ctx context.Context, host string, port int) Decision
	recorder *recorder
	// responses has a function for each response whose body is open, which ends and records its connection.
	responses sync.Map
}

func (p *Proxy) forSession(session Session) *sessionProxy {
	return &sessionProxy{Proxy: p, decide: session.Decide, recorder: &recorder{record: session.Record, seen: map[Connection]bool{}}}
}

// Close also records the responses that are still open, as a client may close a body long after its session.
func (c *sessionProxy) Close() {
	for _, finish := range c.responses.Range {
		finish.(func())()
	}
	c.recorder.close()
}
