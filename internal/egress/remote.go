package egress

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"slices"

	"gatehouse.dev/gatehouse/internal/egress/host"
)

// ErrLocal is returned by RemoteOnly for a loopback or link-local address.
var ErrLocal = errors.New("the address is loopback or link-local, which is not contacted from here")

// RemoteOnly is a transport for URLs that someone else chose. It refuses loopback, link-local and metadata addresses, and
// dials the addresses that it has checked, so a second answer from DNS changes nothing.
type RemoteOnly struct {
	// Base must have a Proxy and a DialContext.
	Base     *http.Transport
	Resolver Resolver
}

// RoundTrip sends a request that has no body, on a connection of its own.
func (r RemoteOnly) RoundTrip(req *http.Request) (*http.Response, error) {
	transport := r.Base.Clone()
	transport.DisableKeepAlives = true
	addrs, err := r.resolve(req.Context(), req.URL.Hostname())
	if errors.Is(err, ErrLocal) || errors.Is(err, ErrMetadata) {
		return nil, err
	}
	// A proxy resolves the name again. Only with TLS does the server have to prove that the name is its own.
	if proxy, _ := transport.Proxy(req); proxy != nil && req.URL.Scheme == "https" {
		return transport.RoundTrip(req)
	}
	if err != nil {
		return nil, err
	}
	transport.Proxy = nil
	transport.DialContext = func(ctx context.Context, network, address string) (conn net.Conn, err error) {
		_, port, _ := net.SplitHostPort(address) // The transport has joined them.
		for _, addr := range addrs {
			if conn, err = r.Base.DialContext(ctx, network, net.JoinHostPort(addr.String(), port)); err == nil {
				break
			}
		}
		return conn, err
	}
	return transport.RoundTrip(req)
}

// resolve returns at least one address, or an error if any of the name's addresses is refused.
func (r RemoteOnly) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if host.IsMetadata(name) {
		return nil, ErrMetadata
	}
	literal, err := netip.ParseAddr(name)
	addrs := []netip.Addr{literal}
	if err != nil {
		if addrs, err = r.Resolver.LookupNetIP(ctx, "ip", name); err != nil {
			return nil, err
		}
	}
	if len(addrs) == 0 {
		return nil, &net.DNSError{Err: "no address", Name: name, IsNotFound: true}
	}
	addrs = slices.Clone(addrs)
	for i := range addrs {
		addrs[i] = addrs[i].WithZone("").Unmap()
		if host.IsMetadata(addrs[i].String()) {
			return nil, ErrMetadata
		}
		if scopeOf(addrs[i]) == local {
			return nil, ErrLocal
		}
	}
	return addrs, nil
}
