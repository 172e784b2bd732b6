package egress

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"strconv"

	"gatehouse.dev/gatehouse/internal/egress/host"
)

// refusalError is a request that the proxy refused, as opposed to a failure of the network.
type refusalError string

func (r refusalError) Error() string { return string(r) }

func refuse(format string, args ...any) error { return refusalError(fmt.Sprintf(format, args...)) }

// target is where a client wants to go.
type target struct {
	host string
	port int
}

func (t target) String() string { return net.JoinHostPort(t.host, strconv.Itoa(t.port)) }

// failed returns the record of a connection that was not made.
func (t target) failed(err error) Connection {
	return Connection{Host: t.host, Port: t.port, Refused: err.Error()}
}

var defaultPorts = map[string]string{"http": "80", "https": "443"}

func targetOf(u *url.URL) (target, error) {
	name, err := host.Normalize(u.Hostname())
	if err != nil {
		return target{host: u.Hostname()}, refusalError(err.Error())
	}
	port, err := strconv.ParseUint(cmp.Or(u.Port(), defaultPorts[u.Scheme]), 10, 16)
	if err != nil || port == 0 {
		return target{host: name}, refuse("%s needs a port from 1 to 65535", name)
	}
	return target{name, int(port)}, nil
}

// checkPolicy asks the policy about a target. It must precede any DNS lookup, because a lookup can leak data.
func (c *sessionProxy) checkPolicy(ctx context.Context, t target) (Decision, error) {
	if host.IsMetadata(t.host) {
		return Decision{}, refuse("%s is a cloud metadata service, which no policy can allow", t.host)
	}
	decision := c.decide(ctx, t.host, t.port)
	switch {
	case decision.Allowed:
		return decision, nil
	case decision.Reason != "":
		return Decision{}, refuse("%s is refused: %s", t, decision.Reason)
	}
	return Decision{}, refuse("%s is not allowed: add it to network.allow in the run's policy", t)
}

// route is a target that has passed the checks, and how to connect to it.
type route struct {
	target
	// addrs are the addresses that passed the checks. It is empty if only the upstream proxy can resolve the name.
	addrs    []netip.Addr
	upstream *url.URL
	// byName sends the host name to the upstream proxy, whose own rules need the name. That proxy resolves the name again
	// without our address checks, so byName is only for hosts that the policy names exactly.
	byName bool
}

func (r route) mayBePublic() bool {
	return !isService(r.host) && (len(r.addrs) == 0 || anyPublic(r.addrs))
}

// planRoute resolves an allowed target once, and keeps the addresses that the tool may reach.
func (c *sessionProxy) planRoute(ctx context.Context, scheme string, t target, exact bool) (route, error) {
	upstream, err := c.config.Upstream(&url.URL{Scheme: scheme, Host: t.String()})
	if err != nil { // The error's text may hold the proxy's password.
		return route{}, errors.New("the cluster's outbound proxy is not a valid URL")
	}
	r := route{target: t, upstream: upstream, byName: upstream != nil && exact}
	addrs, err := c.resolve(ctx, t.host)
	switch {
	case err == nil:
		r.addrs, err = c.allowedAddrs(ctx, t, exact, addrs)
		return r, err
	case r.byName:
		return r, nil
	case upstream != nil:
		return route{}, refuse("%s cannot be resolved here, so its address cannot be checked: add its exact name to network.allow", t.host)
	}
	return route{}, err
}

func (c *sessionProxy) resolve(ctx context.Context, name string) ([]netip.Addr, error) {
	if addr, err := netip.ParseAddr(name); err == nil {
		return []netip.Addr{addr}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, setupTimeout)
	defer cancel()
	addrs, err := c.config.Resolver.LookupNetIP(ctx, "ip", name)
	if err != nil {
		return nil, fmt.Errorf("resolving %s: %w", name, err)
	}
	if len(addrs) == 0 {
		return nil, fmt.Errorf("resolving %s: it has no address", name)
	}
	return addrs, nil
}

// allowedAddrs returns the addresses that the tool may reach. Its errors never name an address, or a wildcard would let
// tools map the cluster.
func (c *sessionProxy) allowedAddrs(ctx context.Context, t target, exact bool, addrs []netip.Addr) ([]netip.Addr, error) {
	var kept []netip.Addr
	var refused error
	for _, addr := range addrs {
		addr = addr.WithZone("").Unmap()
		if host.IsMetadata(addr.String()) {
			return nil, refuse("%s leads to a cloud metadata service, which no policy can allow", t.host)
		}
		scope := scopeOf(addr)
		switch {
		case scope == public, exact && scope == private, exact && t.host == "localhost" && addr.IsLoopback(), c.allowedExactly(ctx, addr, t):
			kept = append(kept, addr)
		case scope == private:
			refused = refuse("%s has a private address, which a wildcard does not reach: add its exact name to network.allow", t)
		default:
			refused = refuse("%s has a loopback or link-local address: add the address itself to network.allow", t)
		}
	}
	if len(kept) == 0 {
		return nil, refused
	}
	return kept, nil
}

// allowedExactly reports whether the policy names an address of t. A rule that narrows the requests to an address does not
// open it under another name, whose requests that rule would not judge.
func (c *sessionProxy) allowedExactly(ctx context.Context, addr netip.Addr, t target) bool {
	decision := c.decide(ctx, addr.String(), t.port)
	return decision.Allowed && decision.Exact && (decision.ForRequest == nil || addr.String() == t.host)
}
