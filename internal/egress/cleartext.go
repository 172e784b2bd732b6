package egress

import (
	"errors"
	"net/http"
	"net/netip"
	"slices"
	"strings"
)

// ErrCleartext is the error of a request that would carry a credential across the internet without TLS.
var ErrCleartext = errors.New("a credential is not sent to a public host over plain HTTP; use https, or name a Service of the cluster as NAME.NAMESPACE.svc")

// CheckCleartext returns nil if a request may carry a credential.
func CheckCleartext(req *http.Request, resolver Resolver) error {
	if req.URL.Scheme != "http" || isService(req.URL.Hostname()) {
		return nil
	}
	addrs, err := resolver.LookupNetIP(req.Context(), "ip", req.URL.Hostname())
	// A name that only the outbound proxy can resolve is assumed to be public.
	if proxy, _ := http.ProxyFromEnvironment(req); anyPublic(addrs) || err != nil && proxy != nil {
		return ErrCleartext
	}
	return err
}

// WithCredential is a transport for requests that carry a credential. It applies CheckCleartext to each request.
type WithCredential struct {
	Next     http.RoundTripper
	Resolver Resolver
}

// RoundTrip sends the request if CheckCleartext allows it.
func (w WithCredential) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := CheckCleartext(req, w.Resolver); err != nil {
		if req.Body != nil {
			_ = req.Body.Close()
		}
		return nil, err
	}
	return w.Next.RoundTrip(req)
}

// isService reports whether a name is that of a Service in the cluster. A Service's address may be from a public range.
func isService(name string) bool {
	name = strings.TrimSuffix(name, ".")
	return strings.HasSuffix(name, ".svc") || strings.HasSuffix(name, ".svc.cluster.local")
}

func anyPublic(addrs []netip.Addr) bool {
	return slices.ContainsFunc(addrs, func(a netip.Addr) bool { return scopeOf(a.WithZone("").Unmap()) == public })
}
