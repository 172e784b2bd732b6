package host

import (
	"net/netip"
	"slices"
)

var metadataHosts = []string{
	"169.254.169.254", // AWS, Azure, GCP, Oracle and most others
	"169.254.170.2",   // AWS container credentials
	"169.254.170.23",  // EKS pod identity
	"fd00:ec2::254",
	"fd00:ec2::23",
	"instance-data",
	"instance-data.ec2.internal",
	"169.254.169.252", // GKE
	"fd20:ce::254",
	"metadata",
	"metadata.goog",
	"metadata.google.internal",
	"168.63.129.16",   // Azure's wire server
	"100.100.100.200", // Alibaba
	"fd00:100::100:200",
	"192.0.0.192", // Oracle
	"fd00:c1::a9fe:a9fe",
	"169.254.0.23", // Tencent
	"metadata.tencentyun.com",
	"fe80::a9fe:a9fe", // OpenStack
}

// ipv4Embeddings are the IPv6 ranges that embed an IPv4 address, with the offsets of that address's bytes.
var ipv4Embeddings = []struct {
	prefix  netip.Prefix
	offsets [4]int
}{
	{netip.MustParsePrefix("64:ff9b::/96"), [4]int{12, 13, 14, 15}},    // NAT64
	{netip.MustParsePrefix("64:ff9b:1::/48"), [4]int{12, 13, 14, 15}},  // local NAT64, as a /96
	{netip.MustParsePrefix("64:ff9b:1::/48"), [4]int{9, 10, 11, 12}},   // as a /64
	{netip.MustParsePrefix("64:ff9b:1::/48"), [4]int{7, 9, 10, 11}},    // as a /56
	{netip.MustParsePrefix("64:ff9b:1::/48"), [4]int{6, 7, 9, 10}},     // as a /48
	{netip.MustParsePrefix("2002::/16"), [4]int{2, 3, 4, 5}},           // 6to4
	{netip.MustParsePrefix("::/96"), [4]int{12, 13, 14, 15}},           // IPv4-compatible
	{netip.MustParsePrefix("::ffff:0:0:0/96"), [4]int{12, 13, 14, 15}}, // IPv4-translated
}

// IsMetadata reports whether a name or address is that of a cloud's metadata service.
func IsMetadata(name string) bool {
	name, err := Normalize(name)
	if err != nil {
		return false
	}
	if slices.Contains(metadataHosts, name) {
		return true
	}
	addr, err := netip.ParseAddr(name)
	return err == nil && slices.ContainsFunc(Embedded(addr), func(inner netip.Addr) bool {
		return slices.Contains(metadataHosts, inner.String())
	})
}

// Embedded returns the IPv4 addresses that a gateway may translate an IPv6 address to, the
// likeliest first.
func Embedded(addr netip.Addr) []netip.Addr {
	var inner []netip.Addr
	b := addr.As16()
	for _, c := range ipv4Embeddings {
		if c.prefix.Contains(addr) {
			inner = append(inner, netip.AddrFrom4([4]byte{b[c.offsets[0]], b[c.offsets[1]], b[c.offsets[2]], b[c.offsets[3]]}))
		}
	}
	return inner
}
