package egress

import (
	"context"
	"net/netip"
	"slices"
	"strings"
)

// IsPublic says whether a host has a public address, to which no credential may go over plain HTTP.
// A Service of the cluster is never public, whichever range its address is from.
func IsPublic(ctx context.Context, resolver Resolver, name string) (bool, error) {
	if isService(name) {
		return false, nil
	}
	addrs, err := resolver.LookupNetIP(ctx, "ip", name)
	return anyPublic(addrs), err
}

func isService(name string) bool {
	name = strings.TrimSuffix(name, ".")
	return strings.HasSuffix(name, ".svc") || strings.HasSuffix(name, ".svc.cluster.local")
}

func anyPublic(addrs []netip.Addr) bool {
	return slices.ContainsFunc(addrs, func(a netip.Addr) bool { return scopeOf(a.WithZone("").Unmap()) == public })
}
