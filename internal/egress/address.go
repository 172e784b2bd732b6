package egress

import (
	"net/netip"
	"slices"

	"gatehouse.dev/gatehouse/internal/egress/host"
)

// scope classifies an IP address. A wildcard in a policy reaches only public addresses. A private address needs the host's
// exact name, and a local address must itself be listed.
type scope int

const (
	public scope = iota
	private
	local
)

var (
	thisNetwork = netip.MustParsePrefix("0.0.0.0/8")
	globalIPv6  = netip.MustParsePrefix("2000::/3")
	nat64       = netip.MustParsePrefix("64:ff9b::/96")

	// notPublic are the non-public ranges that netip's IsPrivate does not cover.
	notPublic = []netip.Prefix{
		netip.MustParsePrefix("34.118.224.0/20"), // GKE's Services
		netip.MustParsePrefix("100.64.0.0/10"),   // carrier-grade NAT
		netip.MustParsePrefix("192.0.0.0/24"),    // protocol assignments
		netip.MustParsePrefix("192.0.2.0/24"),    // documentation
		netip.MustParsePrefix("192.88.99.0/24"),  // 6to4 relays
		netip.MustParsePrefix("198.18.0.0/15"),   // benchmarks
		netip.MustParsePrefix("198.51.100.0/24"), // documentation
		netip.MustParsePrefix("203.0.113.0/24"),  // documentation
		netip.MustParsePrefix("240.0.0.0/4"),     // reserved, and used for pods
		netip.MustParsePrefix("2001::/23"),       // protocol assignments, with Teredo
		netip.MustParsePrefix("2001:db8::/32"),   // documentation
		netip.MustParsePrefix("2002::/16"),       // 6to4
		netip.MustParsePrefix("3fff::/20"),       // documentation
	}
)

func scopeOf(addr netip.Addr) scope {
	inner := public
	if embedded := host.Embedded(addr); len(embedded) > 0 {
		inner = scopeOf(embedded[0])
	}
	switch {
	case inner == local, !addr.IsGlobalUnicast(), thisNetwork.Contains(addr):
		return local
	case nat64.Contains(addr): // An IPv6-only cluster reaches every IPv4 address through NAT64.
		return inner
	case addr.IsPrivate(), addr.Is6() && !globalIPv6.Contains(addr),
		slices.ContainsFunc(notPublic, func(p netip.Prefix) bool { return p.Contains(addr) }):
		return private
	}
	return public
}
