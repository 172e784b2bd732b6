package s3store

import (
	"context"
	"net"
	"net/netip"

	"gatehouse.dev/gatehouse/internal/egress"
)

// ResolveHostTo makes the check for plain HTTP see this address, instead of the address that is dialled.
func (o *Object) ResolveHostTo(address string) { o.resolver = resolvesTo(address) }

// DialWith replaces the dialer.
func (o *Object) DialWith(dial func(ctx context.Context, network, address string) (net.Conn, error)) {
	o.dial = dial
}

type resolvesTo string

func (r resolvesTo) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr(string(r))}, nil
}

// TreatAsMetadata makes an address count as a metadata service, so that the guard can be tested on loopback.
func (o *Object) TreatAsMetadata(address string) {
	known := o.isMetadata
	o.isMetadata = func(host string) bool { return host == address || known(host) }
}

// MayDial asks the guard about an address, and dials nothing.
func (o *Object) MayDial(address string) error {
	return egress.MetadataGuard(o.isMetadata)("tcp", address, nil)
}
