package egress

import (
	"context"
	"errors"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// podDNS answers as a pod's resolver does, which looks in the cluster first unless a name ends in a dot.
type podDNS map[string]string

func (d podDNS) LookupNetIP(_ context.Context, _, name string) ([]netip.Addr, error) {
	if addr, known := d[name]; known {
		return []netip.Addr{netip.MustParseAddr(addr)}, nil
	}
	return nil, errors.New("no such host")
}

var _ = DescribeTable("A name is looked up as it is written first", func(ctx context.Context, name, want string) {
	resolver := absoluteFirst{podDNS{"example.com": "10.96.0.7", "example.com.": "192.0.2.1", "git.team": "10.96.0.8"}}
	Expect(resolver.LookupNetIP(ctx, "ip", name)).To(ConsistOf(netip.MustParseAddr(want)))
},
	Entry("so that no Service stands in for a public host", "example.com", "192.0.2.1"),
	Entry("and a Service's short name still works", "git.team", "10.96.0.8"),
)
