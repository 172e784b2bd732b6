package model

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// unsent is a transport that records a request's headers, and sends nothing.
type unsent struct{ header http.Header }

func (u *unsent) RoundTrip(request *http.Request) (*http.Response, error) {
	u.header = request.Header
	return nil, errors.New("not sent")
}

var _ = It("gives Anthropic's own server the key as X-Api-Key alone", func(ctx context.Context) {
	client, err := New(Config{Name: "anthropic:m", APIKey: func() string { return "secret" }, Retry: RetryPolicy{Attempts: 1}})
	Expect(err).NotTo(HaveOccurred())
	request := &unsent{}
	client.http.Transport = request
	Expect(client.Complete(ctx, Request{Messages: []Message{{Role: User, Text: "Hello"}}})).Error().To(MatchError(ContainSubstring("not sent")))
	Expect(request.header).To(And(HaveKeyWithValue("X-Api-Key", ConsistOf("secret")), Not(HaveKey("Authorization"))))
})

var _ = It("does not connect to a name that resolves to a metadata service", func(ctx context.Context) {
	server := httptest.NewServer(http.NotFoundHandler())
	DeferCleanup(server.Close)
	client, err := New(Config{Name: "custom:m", BaseURL: server.URL})
	Expect(err).NotTo(HaveOccurred())
	client.http = newHTTPClient(func(address string) bool { return address == "127.0.0.1" })
	Expect(client.ProbeWindow(ctx)).Error().To(MatchError(MatchRegexp("^BadRequest: .*metadata service")))
	Expect(client.Complete(ctx, Request{Messages: []Message{{Role: User, Text: "Hello"}}})).Error().To(MatchError(MatchRegexp("^BadRequest: .*metadata service")))
})

// resolvesTo gives every name one address.
type resolvesTo string

func (r resolvesTo) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr(string(r))}, nil
}

var _ = DescribeTable("A key goes over plain HTTP only to a host that is not public", func(ctx context.Context, baseURL, address, key, outcome string) {
	client, err := New(Config{Name: "custom:m", BaseURL: baseURL, APIKey: func() string { return key }, Retry: RetryPolicy{Attempts: 1}})
	Expect(err).NotTo(HaveOccurred())
	request := &unsent{}
	client.http.Transport, client.resolver = request, resolvesTo(address)
	Expect(client.Complete(ctx, Request{Messages: []Message{{Role: User, Text: "Hello"}}})).Error().To(MatchError(HavePrefix(outcome)))
	reached := request.header != nil
	Expect(reached).To(Equal(outcome == "Unavailable"))
},
	Entry(nil, "http://llm.example.com", "93.184.216.34", "secret", "BadRequest: a credential is not sent to a public host"),
	Entry(nil, "https://llm.example.com", "93.184.216.34", "secret", "Unavailable"),
	Entry(nil, "http://llm.example.com", "93.184.216.34", "", "Unavailable"),
	Entry(nil, "http://llm.models", "10.96.0.7", "secret", "Unavailable"),
	Entry(nil, "http://llm.models.svc", "93.184.216.34", "secret", "Unavailable"),
)
