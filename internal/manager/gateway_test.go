package manager

import (
	"context"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"sync/atomic"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"gatehouse.dev/gatehouse/internal/manager/podspec"
)

// resolvesTo makes the check for plain HTTP see this address, instead of the loopback address that is dialled.
type resolvesTo string

func (r resolvesTo) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr(string(r))}, nil
}

var _ = DescribeTable("The headers for traces go over plain HTTP only to a host that is not public", func(ctx context.Context, address, problem string) {
	var reached atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer server.Close()
	relay, err := spanRelay(podspec.Config{Tracing: podspec.Tracing{Endpoint: server.URL, HeaderDir: "/headers"}}, resolvesTo(address))
	Expect(err).To(Succeed())
	Expect(relay.Receiver.Export(ctx, nil, http.Header{"Authorization": {"key"}})).To(And(HaveField("Problem", MatchRegexp(problem)), HaveField("Retry", false)))
	Expect(reached.Load()).To(Equal(problem == "^$"))
},
	Entry(nil, "93.184.216.34", "not sent to a public host over plain HTTP"),
	Entry(nil, "10.0.0.1", "^$"),
)
