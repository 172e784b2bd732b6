package egress

import (
	"context"
	"net/netip"
	"strings"
	"time"
)

// absoluteTimeout leaves time for the search list where the cluster's DNS cannot reach the outside.
const absoluteTimeout = 3 * time.Second

// absoluteFirst looks a name up as a fully qualified name before it uses the search list. A pod tries its search list first,
// so example.com would otherwise resolve to a Service "example" in a namespace "com".
type absoluteFirst struct{ Resolver }

func (r absoluteFirst) LookupNetIP(ctx context.Context, network, name string) ([]netip.Addr, error) {
	if strings.Contains(name, ".") && !strings.HasSuffix(name, ".svc") {
		limited, cancel := context.WithTimeout(ctx, absoluteTimeout)
		defer cancel()
		if addrs, err := r.Resolver.LookupNetIP(limited, network, name+"."); err == nil {
			return addrs, nil
		}
	}
	return r.Resolver.LookupNetIP(ctx, network, name)
}
