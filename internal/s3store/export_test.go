package s3store

import (
	"context"
	"net/netip"

	"gatehouse.dev/gatehouse/internal/egress"
)

// TakeHostFor makes the check for plain HTTP see another address than the one that is dialled.
func (o *Object) TakeHostFor(address string) { o.resolver = resolvesTo(address) }

type resolvesTo string

func (r resolvesTo) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr(string(r))}, nil
}

// TakeForMetadata adds an address to those of metadata services, so that the guard can be tried on loopback.
func (o *Object) TakeForMetadata(address string) {
	known := o.isMetadata
	o.isMetadata = func(host string) bool { return host == address || known(host) }
}

// MayDial asks the guard about an address, and dials nothing.
func (o *Object) MayDial(address string) error {
	return egress.MetadataGuard(o.isMetadata)("tcp", address, nil)
}
