package model

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

// unsent keeps a request's headers, and sends nothing.
type unsent struct{ header http.Header }

func (u *unsent) RoundTrip(request *http.Request) (*http.Response, error) {
	u.header = request.Header
	return nil, errors.New("not sent")
}

var _ = It("gives Anthropic's own server the key as X-Api-Key alone", func(ctx context.Context) {
	client, err := New(Config{Name: "anthropic:m", APIKey: func() string { return "secret" }, Patience: Patience{Attempts: 1}})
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
	Expect(client.LearnWindow(ctx)).Error().To(MatchError(MatchRegexp("^BadRequest: .*metadata service")))
	Expect(client.Complete(ctx, Request{Messages: []Message{{Role: User, Text: "Hello"}}})).Error().To(MatchError(MatchRegexp("^BadRequest: .*metadata service")))
})
